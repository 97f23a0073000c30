"""A process that runs plugins: the shared host, each transport's, and the display's."""
