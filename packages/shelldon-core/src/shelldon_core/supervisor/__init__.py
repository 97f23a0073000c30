"""Starting a pet, and keeping its processes alive."""

PET_LOCK = "pet"
CORE_LOCK = "core"
"""Held by whoever writes the database: core, or a command while the pet is not running."""
EXIT_CANNOT_START = 78
"""From core: restarting would not help, so the whole pet stops."""
EXIT_TO_UPGRADE = 80
"""From the supervisor's loop: `shelldon upgrade` has asked for a pause."""
EXIT_PET_ENDS = 79
"""From core: a pet started for a terminal has lost its last one."""
