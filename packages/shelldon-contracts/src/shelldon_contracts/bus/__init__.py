"""The wire: envelopes, frames, routes and the two clients."""
