"""Recording, replaying and reading traffic."""
