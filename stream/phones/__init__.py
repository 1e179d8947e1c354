"""What LiDAR apps for the iPhone export."""
