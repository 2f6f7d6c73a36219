"""The store declares Firestore's messages and channel itself, so they must agree with Google's client library."""

import subprocess
import sys

import pytest
from google.api_core import grpc_helpers_async
from google.auth.credentials import AnonymousCredentials
from google.cloud.firestore_v1 import types
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcAsyncIOTransport

from tickwork.store import open_store
from tickwork.store.firestore import messages
from tickwork.store.grpc_options import CHANNEL_OPTIONS


def on_the_wire(field):
    return field.number, field.type, field.is_repeated, field.has_presence


def assert_is_part_of(ours, googles, seen):
    seen.add(ours.full_name)
    for field in ours.fields:
        theirs = googles.fields_by_name[field.name]
        assert on_the_wire(field) == on_the_wire(theirs), field.full_name
        for value in field.enum_type.values if field.enum_type else ():
            assert value.number == theirs.enum_type.values_by_name[value.name].number, value.name
        if field.message_type:
            assert field.message_type.name == theirs.message_type.name, field.full_name
            if field.message_type.full_name not in seen:
                assert_is_part_of(field.message_type, theirs.message_type, seen)


@pytest.mark.parametrize("name", [name for name in vars(messages) if name.endswith(("Request", "Response"))])
def test_each_field_is_encoded_as_google_encodes_it(name):
    assert_is_part_of(getattr(messages, name).pb().DESCRIPTOR, getattr(types, name).pb().DESCRIPTOR, set())


def test_the_channel_has_the_host_and_scopes_that_google_gives_it(monkeypatch):
    def arguments(target, **options):
        return target, {name: value for name, value in options.items() if value is not None}

    monkeypatch.setattr(grpc_helpers_async, "create_channel", arguments)
    monkeypatch.delenv("FIRESTORE_EMULATOR_HOST", raising=False)
    store = open_store("firestore://never-opened")
    store._credentials = AnonymousCredentials()
    assert store._channel() == FirestoreGrpcAsyncIOTransport.create_channel(
        "firestore.googleapis.com:443", credentials=store._credentials, options=CHANNEL_OPTIONS
    )


def test_the_store_does_not_import_googles_client_library():
    code = "import sys, tickwork.store.firestore.store; assert 'google.cloud.firestore_v1' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
