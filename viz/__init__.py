"""Pictures of results: the live view, plots and reports."""
