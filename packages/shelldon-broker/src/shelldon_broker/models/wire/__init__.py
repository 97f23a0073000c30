"""The two wire formats, and the SDK clients that carry them."""
