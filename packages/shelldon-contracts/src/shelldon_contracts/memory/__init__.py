"""The read-only view of a pet's memory. Only core writes it."""
