"""Making room for memory in a request, and putting it in."""
