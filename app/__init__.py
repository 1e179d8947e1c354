"""The tracker, the runner, session folders, studies and the command line."""
