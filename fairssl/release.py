"""The version. It stands here, so that a checkout knows it without being installed."""

VERSION = "0.1.0"
