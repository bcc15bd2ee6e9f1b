"""What travels between a client and the Messages API, as plain data."""
