"""What happened: changes become events in a ledger."""
