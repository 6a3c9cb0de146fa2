"""Comparing groups, and sweeping."""
