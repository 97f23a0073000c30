"""The display's own process, and the only code of the pet's that loads Pillow."""
