"""The proxy's side of the engine: finding a request's chat, storing its news, and adding memory."""
