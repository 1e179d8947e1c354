"""Following one dish through a meal."""
