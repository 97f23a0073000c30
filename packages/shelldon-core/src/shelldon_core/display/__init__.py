"""The panel. Core runs `service`, `caption`, `outage` and `buttons`; whatever draws is in `drawing/`."""

DISPLAY = "display"
"""The role of the host that draws."""
