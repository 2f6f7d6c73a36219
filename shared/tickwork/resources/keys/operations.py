"""Making, listing and revoking keys, and knowing them without a read for each request."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.keys import TOKEN_PREFIX, ApiKey, Keyring, digest_of
from tickwork.model.text.jsontext import JsonText, shown
from tickwork.records.changes.history import definition_of, record
from tickwork.records.encoding import encode
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.resources.keys.request import KeyRequest
from tickwork.timing import SECOND, format_time, parse_time

KEPT_FOR = 5 * SECOND
"""How long a process caches the keys."""
GAP_SECONDS = 0.5
"""The least time between two reads, however many unknown tokens come."""


def _keyring(txn: Txn) -> Keyring:
    return txn.get_unless_damaged(Keyring, Keyring().id) or Keyring()


def _definition(key: ApiKey) -> JsonText:
    return definition_of(key.caller, expires_at=key.expires_at and format_time(key.expires_at))


async def list_keys(engine: Engine) -> tuple[ApiKey, ...]:
    return (await transact(engine, _keyring)).keys


async def create_key(engine: Engine, request: KeyRequest) -> str:
    """Returns the key's token. Only a digest of the token is stored."""
    token, now = f"{TOKEN_PREFIX}{engine.new_token()}{engine.new_token()}", engine.now()
    key = ApiKey(
        request.caller(), digest_of(token), now, parse_time(request.expires_at) if request.expires_at else None
    )
    if key.expires_at is not None and key.expires_at <= now:
        raise Refusal("INVALID_REQUEST", f"{request.expires_at} has passed; give a later time, or none", "expires_at")

    def change(txn: Txn) -> None:
        if key in (keys := _keyring(txn).keys):
            return  # Our own write, whose reply was lost.
        if any(each.caller.name == request.name for each in keys):
            raise Refusal("CONFLICT", f'the key "{request.name}" exists; revoke it, or choose another name', "name")
        keyring = Keyring(keys=tuple(sorted((*keys, key), key=lambda each: each.caller.name)))
        if len(keyring.keys) > limits.KEYS or len(encode(keyring, 0).body) > limits.KEYS_BYTES:
            raise Refusal("CONFLICT", f"there is no room for another key beside these {len(keys)}; revoke some")
        txn.put(keyring)
        record(txn, "created", "key", request.name, after=_definition(key))

    await transact(engine, change)
    return token


async def revoke_key(engine: Engine, name: str) -> None:
    def change(txn: Txn) -> None:
        keyring = _keyring(txn)
        if (key := next((each for each in keyring.keys if each.caller.name == name), None)) is None:
            raise Refusal("NOT_FOUND", f"there is no key {shown(name)}; GET /v1/keys lists those that exist")
        txn.put(replace(keyring, keys=tuple(each for each in keyring.keys if each is not key)))
        record(txn, "deleted", "key", name, before=_definition(key))

    await transact(engine, change)


class KnownKeys:
    """One process's cache of the keyring. If the cache has expired and the store is down, every key is refused."""

    def __init__(self) -> None:
        self._keys: tuple[ApiKey, ...] = ()
        self._read_at: int | None = None
        self._reading: asyncio.Task[tuple[ApiKey, ...]] | None = None
        self._began_at: int | None = None
        self._not_before = 0.0

    def forget(self) -> None:
        self._read_at, self._not_before = None, 0.0

    async def find(self, engine: Engine, is_it: Callable[[ApiKey], bool]) -> ApiKey | None:
        is_fresh = self._read_at is not None and abs(engine.now() - self._read_at) < KEPT_FOR
        if found := next(filter(is_it, self._keys if is_fresh else await self._read(engine, anew=False)), None):
            return found
        # Another process may have just created the key.
        return next(filter(is_it, await self._read(engine, anew=True)), None)

    async def _read(self, engine: Engine, *, anew: bool) -> tuple[ApiKey, ...]:
        """Requests share a read, unless it began so long ago that it may miss a revocation.

        With `anew` they share only one that has not begun, which will see a key that was just made.
        """
        is_too_old = self._began_at is not None and (anew or abs(engine.now() - self._began_at) >= KEPT_FOR)
        if self._reading is None or self._reading.done() or is_too_old:
            self._reading, self._began_at = asyncio.create_task(self._read_in_turn(engine)), None
        return await asyncio.shield(self._reading)

    async def _read_in_turn(self, engine: Engine) -> tuple[ApiKey, ...]:
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._not_before - clock())
        self._began_at = began_at = engine.now()
        self._not_before = clock() + GAP_SECONDS
        self._keys = await list_keys(engine)
        self._read_at = began_at
        return self._keys
