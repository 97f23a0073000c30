"""The broker: the only process that holds model keys and reaches a model."""
