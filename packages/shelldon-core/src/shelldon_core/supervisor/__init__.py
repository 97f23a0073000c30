"""Starting a pet, and keeping its processes alive."""

PET_LOCK = "pet"
EXIT_CANNOT_START = 78
"""From core: restarting would not help, so the whole pet stops."""
EXIT_PET_ENDS = 79
"""From core: a pet started for a terminal has lost its last one."""
