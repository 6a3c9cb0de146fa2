"""Findings that hold: how groups of images differ, and how stable compositions are."""
