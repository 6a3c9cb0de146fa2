"""Patch codes, representative patches, and their mixture."""
