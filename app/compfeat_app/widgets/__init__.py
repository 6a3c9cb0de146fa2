"""Pieces that panels share. They know nothing of the open experiment."""
