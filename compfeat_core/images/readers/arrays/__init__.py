"""Images that are kept as arrays: in NumPy, Matlab, HDF5 and idx files, and in Python."""
