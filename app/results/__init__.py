"""What is derived from a session's log."""
