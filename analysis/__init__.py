"""From a ledger or a table of bites to a meal's measures."""
