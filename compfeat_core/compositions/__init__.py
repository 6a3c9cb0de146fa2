"""The level search and what it finds."""
