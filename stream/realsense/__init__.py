"""RealSense cameras, live."""
