"""The checks of packaging and of compatibility across versions, and the records of each release."""
