"""What each food is called, and what it holds."""
