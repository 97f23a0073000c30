"""What every chat transport shares. Transports import its names from `shelldon_contracts` itself."""
