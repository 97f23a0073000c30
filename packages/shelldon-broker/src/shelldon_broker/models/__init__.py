"""Model calls: from a `Job` to its `Completion`, through a chain of providers."""
