"""Stores a webhook's large payload beside its run, in `SharedObjects` records that only attempts and `run get` read.

As JSON, a body can be six times its size, which is more than one write holds. So it is compressed, and then cut into
pieces that each fit a Firestore document. A run's retries use the same pieces.
"""

import base64
import sys
import zlib
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution, PayloadRef, SharedObjects
from tickwork.model.text.jsontext import NULL, JsonText
from tickwork.records.encoding import decode
from tickwork.records.formats import KIND_OF
from tickwork.records.txn import Txn
from tickwork.rules.runs.calling import RETRY_SUFFIX
from tickwork.store.port import Key
from tickwork.timing import DAY

PIECE_BYTES = 768 * limits.KIB
MAX_PIECES = 3
"""Enough for 1 MiB of random text in any charset, and they leave room in the write for the run and its schedule."""
_PREFIX = "payload:"
_compressed: WeakKeyDictionary[JsonText, list[JsonText]] = WeakKeyDictionary()
"""The pieces of the payloads that requests still hold. In a burst, each request's change is rerun many times."""


class PayloadLost(Exception):
    """A piece is missing or damaged."""


def with_payload(txn: Txn, execution: Execution, payload: JsonText) -> Execution:
    """Give a new run its payload. The caller saves the run in the same change."""
    if execution.input.size + payload.size <= limits.INPUT_BYTES:
        return replace(execution, payload=payload)
    pieces = _compressed.get(payload) or _compressed.setdefault(payload, _pieces_of(payload))
    if len(pieces) > MAX_PIECES:
        raise Refusal("PAYLOAD_TOO_LARGE", "it is too large to store; send less at once", "payload")
    # The time keeps this run apart from an expired one with the same id, whose pieces may still be stored.
    reference = PayloadRef(f"{txn.now}:{execution.id}", len(pieces), sys.getsizeof(payload.encoded_json))
    for piece_id, piece in zip(_piece_ids(reference), pieces, strict=True):
        txn.add(SharedObjects(piece_id, piece, txn.now + txn.settings.retention + DAY))
    return replace(execution, payload=NULL, large_payload=reference)


async def read_payload(engine: Engine, execution: Execution) -> Execution:
    """A copy of the run that has its payload, and must not be saved. Raises `PayloadLost`."""
    if (reference := execution.large_payload) is None:
        return execution
    records = await engine.store.read([Key(KIND_OF[SharedObjects], each) for each in _piece_ids(reference)])
    pieces = [piece for record in records if record and isinstance(piece := decode(record), SharedObjects)]
    try:  # The checksum of zlib shows a piece that is missing or changed.
        text = zlib.decompress(b"".join(base64.b64decode(each.objects.encoded_json[1:-1]) for each in pieces))
    except (ValueError, zlib.error):
        raise PayloadLost from None
    return replace(execution, payload=JsonText(text.decode()))


def runs_that_may_need(shared_id: str) -> list[Key]:
    """The keys of a piece's run and of every retry that it can have. Empty if the record is no piece of a payload."""
    if not shared_id.startswith(_PREFIX):
        return []
    run_id = shared_id.split(":", 3)[-1]
    return [Key(KIND_OF[Execution], run_id + RETRY_SUFFIX * count) for count in range(limits.RETRIES + 1)]


def _piece_ids(reference: PayloadRef) -> list[str]:
    return [f"{_PREFIX}{number}:{reference.id}" for number in range(reference.pieces)]


def _pieces_of(payload: JsonText) -> list[JsonText]:
    # A fast level, since this blocks the event loop while the sender waits.
    packed = base64.b64encode(zlib.compress(payload.encoded_json.encode(), level=3)).decode()
    return [JsonText(f'"{packed[start : start + PIECE_BYTES]}"') for start in range(0, len(packed), PIECE_BYTES)]
