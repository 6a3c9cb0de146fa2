"""A hierarchy as sheets, tables and words."""
