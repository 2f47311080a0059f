"""Continuous feeds: generators of batches that run until they are stopped.

The consumer makes a batch durable before it asks for the next, so a feed saves its checkpoint on
being resumed. A crash in between repeats one batch, which changes nothing.
"""

from landpulse_ingest.feeds.following import follow
from landpulse_ingest.feeds.polling import poll
from landpulse_ingest.feeds.replaying import replay

__all__ = ["follow", "poll", "replay"]
