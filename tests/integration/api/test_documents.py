"""The read routes when the map's streets and models change under them."""

import pytest

from landpulse.wiring.embedded import embedded
from landpulse_shared.store import Document, DocumentKind
from landpulse_shared.store.documents import digest_of
from tests.integration.api.conftest import served
from tests.integration.api.test_reading import SHOPS


def keep(store, kind, name, content, about=None):
    """Store a document as it is, with none of the checks that come before that."""
    stamp = max((document.stamp for document in store.documents.of(kind)), default=0) + 1
    document = Document(kind, name, stamp, digest_of(content), about or {})
    store.documents.receive({"document": document, "chunk": 0, "chunks": 1}, content)


def test_the_version_of_the_streets_follows_every_part(system, serve):
    http = serve()
    versions = [http.get("/v1/status").json()["streets_version"]]
    for name, content in [("a", b"1"), ("b", b"2"), ("a", b"3")]:
        keep(system.store, DocumentKind.STREETS, name, content)
        versions += [http.get("/v1/status").json()["streets_version"] for _ in range(2)]
    assert versions[0] is None and len(set(versions)) == 4


@pytest.mark.parametrize(
    ("kind", "lost"),
    [(DocumentKind.LAND_USE_MODEL, "why"), (DocumentKind.TOPIC_MODEL, "functions")],
)
def test_a_model_that_cannot_be_read_costs_only_its_part_of_the_details(map_copy, kind, lost):
    with embedded(map_copy) as system, served(system.app(read=True, write=False)) as http:
        cell = http.get("/v1/cells/at", params={"lon": SHOPS[0], "lat": SHOPS[1]}).json()["id"]
        before = http.get(f"/v1/cells/{cell}/details").json()
        (model,) = system.store.documents.of(kind)
        keep(system.store, kind, model.name, b"no model", model.about)
        after = http.get(f"/v1/cells/{cell}/details").raise_for_status().json()
    (problem,) = after["problems"]
    assert "damaged" in problem
    assert before[lost] and not after[lost]
    assert {part for part in before if before[part] != after[part]} <= {lost, "problems", "similar"}
