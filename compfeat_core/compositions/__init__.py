"""The thesis's compositions. `equations` has its equations 5 to 11 as functions, and `search` grows the levels."""
