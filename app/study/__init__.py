"""Many meals, from a manifest."""
