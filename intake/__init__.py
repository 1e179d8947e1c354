"""What happened: changes become events, and events become a meal's measures."""
