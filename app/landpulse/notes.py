"""What Landpulse tells the person who is waiting for it, through the logger `landpulse.notes`."""

import logging

__all__ = ["counted", "notes", "printable"]


def printable(text: str) -> str:
    r"""Text from files may hold control characters, which a terminal would obey.

    >>> printable("Caf\xe9\x1b[2J\n")
    'Café?[2J?'
    """
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "cell"), counted(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _clean(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), None
    return True


notes = logging.getLogger(__name__)
notes.addFilter(_clean)
