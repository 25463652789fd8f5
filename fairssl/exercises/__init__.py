"""Checks for the book's coding exercises, which say what is wrong with an answer."""

from fairssl.exercises.checker import check

__all__ = ["check"]
