"""The terminal as a chat transport: the chat, `ask`, and hatching."""
