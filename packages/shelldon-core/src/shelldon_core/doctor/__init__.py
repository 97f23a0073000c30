"""`shelldon doctor`: checks of the machine and the set-up, each with its fix."""
