"""The database: its schema, and the tables that hold the pet's promises and history."""
