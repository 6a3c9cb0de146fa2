"""Finding by example: the places that look like a box, in all the images."""
