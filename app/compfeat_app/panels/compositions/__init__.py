"""Step 4: linked views of one hierarchy, whatever its first layer."""
