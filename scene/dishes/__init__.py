"""The table, the dishes on it, and their floors."""
