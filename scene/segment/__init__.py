"""What each thing in a picture is: a food, a dish or neither."""
