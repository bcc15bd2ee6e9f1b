"""Generated histories, and the search for one that breaks a policy."""
