"""What a worker does when its service fails."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from landpulse.wiring.upgrade import upgrade
from landpulse_ingest.loading.resending import resend
from landpulse_shared.bus.worker import Worker
from landpulse_shared.errors import Unavailable
from landpulse_shared.messages import MAX_BYTES, READERS, Message, Topic, encode
from landpulse_shared.store import DocumentKind, Stale
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.store.facts import PatternFacts
from landpulse_shared.workers.rescoring import Rescoring
from tests.integration.pipeline.bench import checkin, place
from tests.running import eventually


class Fussy:
    """Stands in for features, and raises on the messages it dislikes."""

    name, by_partition = "features", True

    def __init__(self, dislikes, error):
        self.dislikes, self.error, self.applied = dislikes, error, set()

    def handle(self, messages):
        if any(message.offset in self.dislikes for message in messages):
            raise self.error
        self.applied |= {message.offset for message in messages}


def with_five_messages(new_map):
    bench = new_map()
    for user in "abcde":
        bench.send("checkins", [checkin("a", user)])
    return bench


def test_a_handler_that_raises_neither_loses_its_message_nor_blocks_the_rest(new_map):
    bench, service = with_five_messages(new_map), Fussy({2}, ZeroDivisionError())
    Worker(service, bench.store, bench.bus).deliver(bench.bus.unread("features"))
    assert service.applied == {0, 1, 3, 4}
    assert not bench.bus.unread("features")
    (letter,) = bench.store.letters.newest()
    assert (letter.source, letter.reason) == ("checkins[0]@2", "ZeroDivisionError raised")
    assert resend([letter], bench.store, bench.bus, bench.intake).accepted == 1
    assert bench.settle().total("checkins") == 1


def test_a_passing_failure_leaves_messages_to_be_delivered_again(new_map):
    bench = with_five_messages(new_map)
    with pytest.raises(Unavailable):
        Worker(Fussy({2}, Unavailable()), bench.store, bench.bus).deliver(
            bench.bus.unread("features")
        )
    assert not bench.store.letters.newest()
    assert bench.settle().total("checkins") == 5


def test_garbage_becomes_a_dead_letter_that_keeps_none_of_it(new_map):
    bench = with_five_messages(new_map)
    bench.bus.publish([(Topic.CHECKINS, 0, b'{"user_id": "ann"}')])
    bench.bus.publish([(Topic.CHECKINS, 0, encode({}, b"whole")[:-1])])
    assert bench.settle().total("checkins") == 5
    assert [letter.record for letter in bench.store.letters.newest()] == [None, None]


def test_the_embedded_bus_keeps_only_what_someone_has_yet_to_apply(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    bench.settle()
    cells = bench.store.keys.stream(Topic.CELLS, 0)
    *some, last = [name for name, topics in READERS.items() if Topic.CELLS in topics]
    for name in (*some, last):
        assert bench.store.redis.xlen(cells)
        bench.bus.deliver(bench.worker(name))
    assert bench.store.redis.xlen(cells) == 0


class Echo(Rescoring):
    name, depends_on, unlucky = "classifier", frozenset(), None
    affected = occupied_cells = None

    def compute(self, cells):
        if self.unlucky in cells:
            raise ValueError
        return pl.DataFrame({"cell": cells})

    def commit(self, claim, differences):
        self._pass_on(Topic.LABELS, claim, differences)


def with_due_cells(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    cells = bench.settle().cell_of(10, 50) + np.arange(6)
    due = Due(bench.store, "classifier")
    due.mark(bench.store.grid, cells, None, urgent=False)
    return bench, due, cells


def test_a_cell_that_raises_does_not_hold_up_the_others(new_map):
    bench, due, cells = with_due_cells(new_map)
    service = Echo(bench.store, bench.bus, bench.store.labels)
    service.unlucky = cells[3]
    service.work([0])
    assert sorted(bench.store.labels.cells()) == np.delete(cells, 3).tolist()
    assert not due.waiting([0])
    assert len(bench.store.letters.newest()) == 1


@pytest.mark.parametrize("fails", [False, True])
def test_documents_make_every_cell_due_once_and_outlive_the_worker_that_heard(new_map, fails):
    class Reader(Echo):
        depends_on = frozenset({DocumentKind.STREETS})

        def occupied_cells(self, partition):
            listed.append(1 / (not fails))
            return cells + 100

        def affected(self, topic, changed):
            return changed["cell"].to_numpy()

    (bench, _, cells), listed = with_due_cells(new_map), []
    for offset in range(3):
        message = Message(Topic.CELLS, 0, offset, encode({"document": DocumentKind.STREETS}))
        Reader(bench.store, bench.bus, bench.store.labels).handle([message])
    successor = Reader(bench.store, bench.bus, bench.store.labels)
    while successor.work([0]):
        pass
    assert sorted(bench.store.labels.cells()) == [*cells, *([] if fails else cells + 100)]
    assert (len(listed), len(bench.store.letters.newest())) == ((0, 1) if fails else (1, 0))


def test_a_dead_workers_claim_is_finished_and_its_late_write_refused(new_map):
    bench, due, cells = with_due_cells(new_map)
    abandoned = due.claim(0, 100)
    Echo(bench.store, bench.bus, bench.store.labels).work([0])
    assert sorted(bench.store.labels.cells()) == cells.tolist()
    with pytest.raises(Stale), due.writing(abandoned):
        pass


def test_marks_coalesce_and_urgent_cells_go_first(new_map):
    bench, due, cells = with_due_cells(new_map)
    due.mark(bench.store.grid, cells[4:], None, urgent=True)
    due.mark(bench.store.grid, cells, None, urgent=False)
    taken = []
    while claim := due.claim(0, 100):
        taken.append((claim.urgent, claim.cells.tolist()))
        due.finish(claim)
    assert taken == [(True, cells[4:].tolist()), (False, cells[:4].tolist())]


def test_a_stream_of_urgent_cells_does_not_starve_the_others(new_map):
    bench, due, cells = with_due_cells(new_map)
    due.mark(bench.store.grid, cells[:1], None, urgent=True)
    Echo(bench.store, bench.bus, bench.store.labels).work([0])
    assert sorted(bench.store.labels.cells()) == cells.tolist()


def test_nor_does_one_in_several_partitions(new_map):
    bench = new_map(partitions=3)
    bench.send("places", [place("a")])
    grid, due = bench.settle().store.grid, Due(bench.store, "classifier")
    waits, *urgent = bench.cell_of(10, 50) + np.arange(3) * grid.block_side
    due.mark(grid, np.array([waits]), None, urgent=False)
    due.mark(grid, np.array(urgent), None, urgent=True)
    Echo(bench.store, bench.bus, bench.store.labels).work(bench.partitions)
    assert waits in bench.store.labels.cells()


def test_the_urgent_cells_of_all_partitions_are_worked_out_together(new_map):
    bench, batches = new_map(partitions=3), []
    bench.send("places", [place("a")])
    grid, due = bench.settle().store.grid, Due(bench.store, "classifier")
    cells = bench.cell_of(10, 50) + np.arange(3) * grid.block_side
    due.mark(grid, cells, None, urgent=True)
    service = Echo(bench.store, bench.bus, bench.store.labels)
    service.compute = lambda some: batches.append(some.tolist()) or pl.DataFrame({"cell": some})
    service.work(bench.partitions)
    assert batches == [cells.tolist()] and not due.waiting(bench.partitions)


def test_a_joined_claim_writes_nothing_once_another_worker_has_finished_a_part(new_map):
    bench = new_map(partitions=2)
    bench.send("places", [place("a")])
    grid, due = bench.settle().store.grid, Due(bench.store, "classifier")
    due.mark(grid, bench.cell_of(10, 50) + np.arange(2) * grid.block_side, None, urgent=True)
    joined = Claim.joined(due.claims([0, 1], 0))
    due.finish(due.claim(1, 0))
    with pytest.raises(Stale), due.writing(joined):
        pass
    with pytest.raises(Stale):
        due.finish(joined)
    assert due.waiting([0, 1]) == [0]


def test_cells_that_format_1_left_waiting_or_claimed_go_to_their_new_partitions(new_map):
    bench = new_map(partitions=3)
    bench.send("places", [place("a")])
    grid, due = bench.settle().store.grid, Due(bench.store, "patterns")
    cells = bench.cell_of(10, 50) + np.arange(0, 300, 7)
    with pytest.MonkeyPatch.context() as format_1:
        format_1.setattr("landpulse_shared.grid._BLOCK", 4)
        due.mark(grid, cells, None, urgent=False)
        claimed = due.claim(1, 20).cells
    bench.store.identity = replace(bench.store.identity, format=1)
    upgrade(bench)
    for partition in bench.partitions:
        own = cells[grid.partitions_of(cells, 3) == partition]
        assert due.claim(partition, 100).cells.tolist() == own.tolist()
    passed_on = Due(bench.store, "fusion").claims(bench.partitions, 100)
    assert sorted(cell for claim in passed_on for cell in claim.cells) == claimed.tolist()


def test_a_pattern_is_listed_though_the_map_has_no_grid_yet(new_map):
    bench, facts = new_map(), PatternFacts("bakeries", "Bakeries")
    bench.bus.publish_document(DocumentKind.PATTERN, facts.name, b"", facts)
    fusion = bench.settle().worker("fusion")
    bench.bus.deliver(fusion)
    eventually(lambda: fusion.work([0]) or "bakeries" in bench.reader.overview().functions)
    assert bench.reader.overview().functions["bakeries"].title == "Bakeries"


def test_a_large_document_arrives_whole_and_an_older_one_never_replaces_it(new_map):
    bench, content = new_map(), np.random.default_rng(0).bytes(2 * MAX_BYTES + 1)
    bench.bus.publish_document(DocumentKind.TOPIC_MODEL, "model", content, stamp=2)
    bench.bus.publish_document(DocumentKind.TOPIC_MODEL, "model", b"older", stamp=1)
    messages = bench.bus.unread("features")
    assert max(len(message.body) for message in messages) < 1_000_000
    bench.features.deliver(messages[:2])
    assert not bench.store.documents.of(DocumentKind.TOPIC_MODEL)
    bench.features.deliver(messages)
    (document,) = bench.store.documents.of(DocumentKind.TOPIC_MODEL)
    assert bench.store.documents.read(document) == content
