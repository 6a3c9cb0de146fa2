"""Finding by example: the places that look like a box, across a corpus."""
