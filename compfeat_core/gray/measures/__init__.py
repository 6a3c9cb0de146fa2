"""What is measured of responses and of filters."""
