"""Moving the owner's data in and out: history files, backups and restores."""
