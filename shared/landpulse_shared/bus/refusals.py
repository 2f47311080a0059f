"""Why Kafka did not do what it was asked, in words that say what to change."""

import logging
import time

from kafka.errors import AuthorizationError, SaslAuthenticationFailedError

__all__ = ["explained"]

_RECENT = 5  # seconds


class _LastFailure(logging.Filter):
    """kafka-python only logs why a first connection failed, and then raises a timeout."""

    error: BaseException | None = None
    when = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        for told in record.args or ():
            if isinstance(told, BaseException) and "Bootstrap connection" in str(record.msg):
                self.error, self.when = told, time.monotonic()
        return True


_last = _LastFailure()
logging.getLogger("kafka.net.manager").addFilter(_last)


def explained(error: BaseException) -> str:
    if "bootstrap" in str(error) and _last.error and time.monotonic() - _last.when < _RECENT:
        error = _last.error
    if isinstance(error, SaslAuthenticationFailedError):
        return (
            "Kafka refused the user name or password; check LANDPULSE_KAFKA_USERNAME, "
            "_PASSWORD and _MECHANISM"
        )
    if isinstance(error, AuthorizationError):
        return f"Kafka does not allow this user that ({error}); docs/deployment.md lists the ACLs"
    return f"Kafka is out of reach: {error}"
