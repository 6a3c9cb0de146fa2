"""What people do with what is learned. Each folder is one task."""
