"""Errors that users see, files that are never half written, and spreadsheets."""
