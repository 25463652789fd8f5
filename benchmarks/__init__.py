"""Measurements of speed. None of them is a test."""
