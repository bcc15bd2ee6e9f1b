"""A pytest plugin that catches context-management bugs in Messages API clients."""
