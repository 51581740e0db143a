"""Finding a request's chat, and storing what has happened in it."""
