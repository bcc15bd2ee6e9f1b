"""What each `ctxguard` command does. Each module with a command has a `run(options)`."""
