"""The ways to measure a table: each joins the door, the science and a report."""
