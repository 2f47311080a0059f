"""Continuous feeds: generators of batches, or of whole files, that run until they are stopped.

The consumer makes a batch durable before it asks for the next, so a feed saves its checkpoint on
being resumed. A crash in between repeats one batch, which changes nothing.
"""

from landpulse_ingest.feeds.folder import dropped_files
from landpulse_ingest.feeds.following import follow
from landpulse_ingest.feeds.polling import poll, poll_whole
from landpulse_ingest.feeds.replaying import replay

__all__ = ["dropped_files", "follow", "poll", "poll_whole", "replay"]
