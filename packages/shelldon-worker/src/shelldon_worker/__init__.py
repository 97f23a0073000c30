"""The fork-server, and the worker that it forks for each turn."""
