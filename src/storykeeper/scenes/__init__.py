"""Finding where scenes end, and who was in them."""
