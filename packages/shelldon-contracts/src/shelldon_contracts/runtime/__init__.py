"""What every process of a pet needs: its role, secrets, log and locks. Plugins need none of it."""
