"""The core daemon: the hub, and the services that features register with."""
