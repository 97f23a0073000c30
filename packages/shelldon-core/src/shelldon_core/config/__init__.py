"""`config.toml`: its schema, its checks, and the settings that a running pet has applied."""
