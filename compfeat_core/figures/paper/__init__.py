"""Sheets as Matplotlib figures of an exact size."""
