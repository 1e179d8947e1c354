"""What is on the table, from pictures that have no depth."""
