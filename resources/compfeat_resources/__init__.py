"""Samples and icons that ship with Compfeat."""
