"""Finding a figure by its name, and writing it."""
