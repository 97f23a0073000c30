"""What `shelldon plugins` does: making, checking, installing and configuring."""
