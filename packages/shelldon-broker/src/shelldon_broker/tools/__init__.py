"""Tools: what is offered to a model, whether each call may run, and running it."""
