"""The screens outside a chat."""
