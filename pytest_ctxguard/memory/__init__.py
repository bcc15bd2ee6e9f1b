"""A test kit for memory-tool backends."""
