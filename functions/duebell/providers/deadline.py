"""How long a provider may hold a letter. Their defaults run from ten hours to four weeks."""

from duebell.domain.letter import Letter


def seconds_left(letter: Letter, now: float, *, least: int, most: int) -> int:
    """Clamped, since a value outside the provider's range would have the letter refused."""
    return int(max(least, min(most, letter.deliver_by - now)))
