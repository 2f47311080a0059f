"""Every Redis key, and what it holds."""

__all__ = ["Keys"]


class Keys:
    def __init__(self, prefix: str) -> None:
        self.everything = f"{prefix}:*"
        self.activity = f"{prefix}:activity:*"  # where format 1 had its `counts`
        self._prefix = prefix
        self.identity = self._key("identity")  # JSON; missing when Redis has lost the map
        self.rebuilding = self._key("rebuilding")  # the identity, until a rebuild has finished
        self.fixed = self._key("fixed")  # name -> a value that is set once: grid, taxonomy, stamps
        self.documents = self._key("documents")  # kind/name -> JSON
        self.revision = self._key("revision")  # changes with either of the last two
        self.offsets = self._key("offsets")  # reader/topic/partition -> last offset
        self.own_offsets = self._key("own-offsets")  # the same, of a rebuild's private bus
        self.loading = self._key("loading")  # expires unless files are being loaded
        self.heartbeats = self._key("heartbeats")  # service -> when a worker last ran
        self.tallies = self._key("tallies")  # partition -> JSON
        self.tiles = self._key("tiles")  # tile -> version of its places
        self.sources = self._key("sources")  # the hashes of those that places have come from
        self.purged = self._key("purged")  # the erasures that Redis's files no longer hold
        self.training = self._key("training")  # model kind/fact -> JSON
        self.labels = self._key("labels")  # cell -> JSON
        self.scores = self._key("scores")  # cell -> JSON
        self.weeks = self._key("weeks")  # cell -> JSON: its parts of the week and its rhythm
        self.unusual = self._key("unusual")  # id -> an event, as a GeoJSON Feature
        self.unusual_changed = self._key("unusual-changed")  # ids by the sequence of their change
        self.map = self._key("map")  # cell -> JSON, and a few fields for the whole map
        self.sequence = self._key("sequence")  # grows with every write to the map
        self.changed = self._key("changed")  # cells by the sequence of their last change
        self.history = self._key("history")  # cell -> JSON list of its labels
        self.relabelled = self._key("relabelled")  # cells by when their label last changed
        self.regions = self._key("regions")  # function -> JSON
        self.districts = self._key("districts")  # district -> its regions, before they are ranked
        self.extents = self._key("extents")  # "cell metres": how far a large place there reached
        self.letters = self._key("letters")  # id -> JSON
        self.letter_order = self._key("letter-order")  # ids by time
        self.rejected = self._key("rejected")  # counts distinct dead letters

    def _key(self, *parts: object) -> str:
        return ":".join(map(str, (self._prefix, *parts)))

    def chunks(self, document: str) -> str:
        """Chunk number -> bytes."""
        return self._key("chunks", document)

    def stream(self, topic: str, partition: int) -> str:
        return self._key("stream", topic, partition)

    def journal(self, kind: str, partition: int) -> str:
        """Entry id -> the places or check-ins that one write added."""
        return self._key("journal", kind, partition)

    def journal_index(self, partition: int) -> str:
        """Id of an entry of places -> the keys of its records, as little-endian uint64."""
        return self._key("journal-index", partition)

    def fence(self, partition: int) -> str:
        """A token that every write of a features partition replaces."""
        return self._key("fence", partition)

    def owed(self, partition: int) -> str:
        """The tiles whose features the journal may be ahead of."""
        return self._key("owed", partition)

    def facet(self, name: str, tile: int) -> str:
        """Partition -> its Arrow rows for the tile. `name` is a `features.Facet`."""
        return self._key(name, tile)

    def counts(self, partition: int) -> str:
        """Cell -> the partition's places and check-ins there, with a space between."""
        return self._key("counts", partition)

    def hours(self, partition: int) -> str:
        """Cell -> the partition's summary of its hours."""
        return self._key("hours", partition)

    def parts(self, partition: int) -> str:
        """Cell -> the partition's visitors to it, by part of the week."""
        return self._key("parts", partition)

    def links(self, partition: int) -> str:
        """Tile -> Arrow rows for the partition's records in it that are matched with others."""
        return self._key("links", partition)

    def relinked(self, partition: int) -> str:
        """A list of the tiles whose links the partition has yet to take up."""
        return self._key("relinked", partition)

    def due(self, queue: str, partition: int) -> str:
        """Cells to work on, most pressing first."""
        return self._key("due", queue, partition)

    def claim(self, queue: str, partition: int) -> str:
        """The cells being worked on, and the token that fences their results."""
        return self._key("claim", queue, partition)

    def trainer(self, kind: str) -> str:
        """A lock that expires."""
        return self._key("trainer", kind)
