"""One module for each model, and what several of them share."""
