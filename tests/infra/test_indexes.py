"""The emulator answers any query, but Firestore refuses one that has no index."""

import json
from pathlib import Path

import pytest
from google.cloud.firestore_v1.types import StructuredQuery

from tickwork.store.firestore.documents import collection, encode_query
from tickwork.store.queries import KINDS, QUERIES

COLLECTIONS = json.loads((Path(__file__).parents[2] / "infra" / "gcp" / "indexes.json").read_text())
DEPLOYED = [(name, tuple(fields)) for name, indexes in COLLECTIONS.items() for fields in indexes]

NOT_TIMES = {"id", "queue_name"}
"""Any other field that orders an index is taken for a time."""
SPREAD = {"shard", "schedule_id", "incarnation", "name"}
"""No one value of these gets a large share of the writes."""


def index_for(query, shard=None):
    """Worked out from the request that the store sends."""
    sent = encode_query("root", query, "value", "a", "z", shard, 1).structured_query
    (order,) = sent.order_by
    narrowing = [
        f"{each.field.field_path} {'CONTAINS' if each.op == each.ARRAY_CONTAINS else 'ASCENDING'}"
        for each in (condition.field_filter for condition in sent.where.composite_filter.filters)
        if each.field.field_path != order.field.field_path
    ]
    ordering = f"{order.field.field_path} {StructuredQuery.Direction(order.direction).name}"
    return sent.from_[0].collection_id, (*narrowing, ordering)


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: f"{query.kind}-{query.where}-{query.order}")
def test_every_query_has_an_index(query):
    assert index_for(query) in DEPLOYED, "add it to infra/gcp/indexes.json"
    if query.sharded:
        assert index_for(query, shard=3) in DEPLOYED


def test_no_index_is_paid_for_and_unused():
    assert sorted(DEPLOYED) == sorted({index_for(query) for query in QUERIES})


@pytest.mark.parametrize(("name", "fields"), DEPLOYED, ids=str)
def test_an_index_on_a_time_is_spread(name, fields):
    *before, last = (field.split()[0] for field in fields)
    assert last in NOT_TIMES or SPREAD & set(before), f"it would cap {name} at 500 writes a second"


def test_every_collection_is_listed_and_so_exempt_from_automatic_indexes():
    assert set(COLLECTIONS) == {collection(kind) for kind in KINDS}
