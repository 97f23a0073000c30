"""The plugin API. Plugins import its names from `shelldon_contracts` itself."""
