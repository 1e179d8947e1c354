"""Keyframes, the places they saw, and the loops between them."""
