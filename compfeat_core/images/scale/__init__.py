"""How far an image is reduced, and the filters that reduce it."""
