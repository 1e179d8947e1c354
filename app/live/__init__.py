"""A meal as it happens at the camera."""
