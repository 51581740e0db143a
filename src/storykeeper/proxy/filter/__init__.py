"""Finding what a request holds that its reader may not know."""
