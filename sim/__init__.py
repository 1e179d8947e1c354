"""Simulated meals with exact truth, for the demo, training and tests."""
