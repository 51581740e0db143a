"""The library: `Keeper`, `Chat` and what they hand out. They open transactions, and hold no rules."""
