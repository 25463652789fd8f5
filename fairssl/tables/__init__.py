"""A user's file or columns, as clean labels, groups, numbers and weights."""
