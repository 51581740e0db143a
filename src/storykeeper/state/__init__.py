"""What is true now in a story, as far as each character knows."""
