"""Figures as plain data (`sheets`), drawn on paper by Matplotlib (`paper`), and written (`files`)."""
