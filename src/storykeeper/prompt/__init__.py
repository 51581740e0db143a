"""Building a prompt: the live window, the budget, the layout and the report."""
