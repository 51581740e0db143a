"""Counting things in a sentence."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 scene" or "1,200 scenes". Give `plural` for a noun that does not just take an s."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
