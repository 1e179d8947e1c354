"""Where a camera with no depth is: features, keyframes and bundle adjustment."""
