"""Trying SSL on data that really lacks labels: train, cross-fit, and audit."""
