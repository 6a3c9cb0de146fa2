"""The parts of the panel of letters."""
