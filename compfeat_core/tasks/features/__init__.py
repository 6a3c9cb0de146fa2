"""Numbers that describe each image: a matrix with named columns, and what it shows."""
