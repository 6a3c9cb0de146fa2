"""The compiled inner loops. Importing Numba is slow, so each module here is imported on use."""
