"""Plate waste: a tray as it was served, against the same tray as it came back."""
