"""The screen on which a chat is played."""
