"""API keys as stored, and the permissions of a request's caller. Instants are Unix milliseconds."""

import hashlib
from typing import get_args

from msgspec import Struct

from tickwork.wire import Role

ROLES: tuple[Role, ...] = get_args(Role)
"""In increasing order: each role includes the permissions of those before it."""
TOKEN_PREFIX = "twk_"


class Caller(Struct, frozen=True, omit_defaults=True):
    name: str
    role: Role
    prefixes: tuple[str, ...] = ()
    """The name prefixes that the caller may access. Empty means all names."""
    grants: tuple[str, ...] = ()

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def reaches(self, name: str | None) -> bool:
        """Whether the caller may access this name. None, for an unknown owner, needs unrestricted access."""
        return not self.prefixes or (name is not None and name.startswith(self.prefixes))

    @property
    def is_the_tick(self) -> bool:
        """Whether the caller has the same credentials as the tick. An API key never does."""
        return self in (API_TOKEN, ANONYMOUS, TICKWORK)


API_TOKEN = Caller("api-token", "admin")
READ_TOKEN = Caller("read-token", "read")
ANONYMOUS = Caller("anonymous", "admin")
"""Under `TICKWORK_AUTH=none`."""
TICKWORK = Caller("tickwork", "admin")
BUILT_IN = (API_TOKEN, READ_TOKEN, ANONYMOUS, TICKWORK)


class ApiKey(Struct, frozen=True, omit_defaults=True):
    caller: Caller
    digest: str
    """SHA-256 of its token. Tokens are random and long, so a slow hash would add nothing."""
    created_at: int
    expires_at: int | None = None


class Keyring(Struct, frozen=True):
    """All keys in one record, so that one read checks any number of tokens, right or wrong."""

    id: str = "keyring"
    keys: tuple[ApiKey, ...] = ()


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
