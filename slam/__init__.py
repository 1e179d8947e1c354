"""Where the camera is: odometry, keyframes, loops and the pose graph."""
