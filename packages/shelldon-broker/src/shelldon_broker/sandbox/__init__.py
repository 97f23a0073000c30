"""Running what a model wrote, with no network, no secrets and no files but the workspace."""
