"""What the pet does with no message to answer: moods, schedules, reminders and thoughts."""
