"""Metering model calls under the daily cap."""
