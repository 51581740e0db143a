"""When a conversation's day begins."""

from datetime import date, datetime, timedelta

from storykeeper.story.settings import Settings


def day_of(at: datetime, settings: Settings) -> date:
    """The day of a conversation that a moment falls in. Days begin at the rollover hour."""
    # Arithmetic on a local time goes by the wall clock, so the hour holds across daylight saving.
    return (at.astimezone(settings.zone) - timedelta(hours=settings.rollover_hour)).date()
