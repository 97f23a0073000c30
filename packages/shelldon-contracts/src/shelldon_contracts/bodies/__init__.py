"""What an Envelope can carry, one module per topic."""
