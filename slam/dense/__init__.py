"""Aligning one frame to another, pixel by pixel."""
