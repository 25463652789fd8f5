"""Auditing a file of predictions: reading it as it was saved, and reporting on it."""
