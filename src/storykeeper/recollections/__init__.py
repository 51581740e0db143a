"""Each character's own memory of a scene: whether it holds, asking for it, and its line in a prompt."""
