"""Who gets the one worker next, and what becomes of each turn."""
