"""Panes and curves that the models' sheets are made of."""
