"""Reviewing meals in the browser, with each correction saved at once."""
