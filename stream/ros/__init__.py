"""Recordings made of ROS messages: the SDK's, the ROS driver's and our own."""
