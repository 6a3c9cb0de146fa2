"""Objectives and their optimizers: arrays in, arrays out."""
