"""Landpulse's own tree of categories, and the translation of every provider's into it."""

from landpulse_shared.tree.nodes import nodes, osm_tags
from landpulse_shared.tree.properties import has_property, with_property
from landpulse_shared.tree.translation import own_path, translate

__all__ = ["has_property", "nodes", "osm_tags", "own_path", "translate", "with_property"]
