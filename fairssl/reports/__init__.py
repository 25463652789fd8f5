"""Results in words and tables: the verdict, its layouts, and the report's page."""
