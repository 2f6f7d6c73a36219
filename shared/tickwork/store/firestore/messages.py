"""The messages and fields of `google.firestore.v1` that the store uses. A test compares them with Google's.

Importing Google's own would load its whole client library, which takes 5 MB of every process.
"""

# These libraries have no type annotations.
# mypy: disable-error-code="import-untyped, misc"

from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.wrappers_pb2 import Int32Value
from google.rpc.status_pb2 import Status
from proto import BOOL, INT64, STRING, Enum, Field, MapField, Message, RepeatedField, module

# No name is sent, so the package can differ. It must, for an application to import Google's messages as well.
__protobuf__ = module(package="tickwork.firestore")


class Value(Message):
    integer_value = Field(INT64, number=2, oneof="value_type")
    reference_value = Field(STRING, number=5, oneof="value_type")
    array_value = Field("ArrayValue", number=9, oneof="value_type")
    timestamp_value = Field(Timestamp, number=10, oneof="value_type")
    string_value = Field(STRING, number=17, oneof="value_type")


class ArrayValue(Message):
    values = RepeatedField(Value, number=1)


class Document(Message):
    name = Field(STRING, number=1)
    fields = MapField(STRING, Value, number=2)
    update_time = Field(Timestamp, number=4)


class DocumentMask(Message):
    field_paths = RepeatedField(STRING, number=1)


class Precondition(Message):
    exists = Field(BOOL, number=1, oneof="condition_type")
    update_time = Field(Timestamp, number=2, oneof="condition_type")


class Write(Message):
    update = Field(Document, number=1, oneof="operation")
    delete = Field(STRING, number=2, oneof="operation")
    current_document = Field(Precondition, number=4)


class WriteResult(Message):
    update_time = Field(Timestamp, number=1)


class FieldReference(Message):
    field_path = Field(STRING, number=2)


class FieldFilter(Message):
    class Operator(Enum):
        OPERATOR_UNSPECIFIED = 0
        LESS_THAN = 1
        GREATER_THAN_OR_EQUAL = 4
        EQUAL = 5
        ARRAY_CONTAINS = 7
        IN = 8

    field = Field(FieldReference, number=1)
    op = Field(Operator, number=2)
    value = Field(Value, number=3)


class CompositeFilter(Message):
    class Operator(Enum):
        OPERATOR_UNSPECIFIED = 0
        AND = 1

    op = Field(Operator, number=1)
    filters = RepeatedField("Filter", number=2)


class Filter(Message):
    composite_filter = Field(CompositeFilter, number=1, oneof="filter_type")
    field_filter = Field(FieldFilter, number=2, oneof="filter_type")


class Order(Message):
    class Direction(Enum):
        DIRECTION_UNSPECIFIED = 0
        ASCENDING = 1
        DESCENDING = 2

    field = Field(FieldReference, number=1)
    direction = Field(Direction, number=2)


class CollectionSelector(Message):
    collection_id = Field(STRING, number=2)


class Cursor(Message):
    values = RepeatedField(Value, number=1)


class StructuredQuery(Message):
    from_ = RepeatedField(CollectionSelector, number=2)
    where = Field(Filter, number=3)
    order_by = RepeatedField(Order, number=4)
    limit = Field(Int32Value, number=5)
    start_at = Field(Cursor, number=7)


class RunQueryRequest(Message):
    parent = Field(STRING, number=1)
    structured_query = Field(StructuredQuery, number=2, oneof="query_type")


class RunQueryResponse(Message):
    document = Field(Document, number=1)


class BatchGetDocumentsRequest(Message):
    database = Field(STRING, number=1)
    documents = RepeatedField(STRING, number=2)
    mask = Field(DocumentMask, number=3)


class BatchGetDocumentsResponse(Message):
    found = Field(Document, number=1, oneof="result")


class CommitRequest(Message):
    database = Field(STRING, number=1)
    writes = RepeatedField(Write, number=2)


class CommitResponse(Message):
    write_results = RepeatedField(WriteResult, number=1)


class BatchWriteRequest(Message):
    database = Field(STRING, number=1)
    writes = RepeatedField(Write, number=2)


class BatchWriteResponse(Message):
    write_results = RepeatedField(WriteResult, number=1)
    status = RepeatedField(Status, number=2)
