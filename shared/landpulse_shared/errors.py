"""Errors whose message is written for the user, and shown without a traceback."""

__all__ = [
    "Busy",
    "Conflict",
    "InputError",
    "LandpulseError",
    "NotFound",
    "TooLarge",
    "TooLittleData",
    "Unavailable",
]


class LandpulseError(Exception):
    """Something the user can understand and put right."""


class InputError(LandpulseError, ValueError):
    """A file, record or option that cannot be used."""


class TooLarge(InputError):
    """Input past a stated limit."""


class NotFound(LandpulseError):
    """The map has no such cell, function or model."""


class Conflict(LandpulseError):
    """The request contradicts what is stored with the map."""


class TooLittleData(LandpulseError):
    """A model cannot be trained yet; the message says what is missing."""


class Busy(LandpulseError):
    """Consumers are behind, so writers must wait."""


class Unavailable(LandpulseError):
    """Redis or the broker is out of reach, or Redis has lost the map. Worth retrying."""
