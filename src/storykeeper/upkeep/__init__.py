"""Memory work that follows a reply and never holds one up."""
