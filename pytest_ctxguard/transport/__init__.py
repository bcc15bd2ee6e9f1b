"""Getting calls from HTTP clients to a handler, and answers back."""
