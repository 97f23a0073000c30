"""Keeping what the pet knows: the Markdown files, their index, the undo log, the vault and dreams."""
