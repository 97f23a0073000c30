"""The reference build. Each module is a plugin that uses only the public SDK."""
