"""The `shelldon` command, the supervisor and the core daemon."""
