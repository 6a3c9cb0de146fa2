"""The panel of parts and wholes."""
