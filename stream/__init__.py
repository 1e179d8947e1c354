"""Cameras and recordings, in and out."""
