"""Core's side of tools: carrying calls, and keeping approvals, self-written tools and the log."""
