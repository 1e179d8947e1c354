"""What is on the table, and what has changed."""
