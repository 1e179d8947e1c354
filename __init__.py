"""Measure a meal, bite by bite, with a RealSense depth camera."""
