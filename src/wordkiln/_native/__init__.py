"""Internal: thin Cython over csrc/. It checks buffers, releases the GIL and calls C."""
