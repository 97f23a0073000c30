"""Living under systemd: the unit, installing it, and telling systemd how the pet is."""
