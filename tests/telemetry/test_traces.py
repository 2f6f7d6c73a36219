import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.support.receiver import Answer
from tests.support.world import World
from tests.telemetry.reading import CALLERS_SPAN, CALLERS_TRACE, TRACEPARENT, attributes_of, metrics_in, spans_in
from tickwork.model.config.otel import Otel, otel_from


@pytest.fixture
def exporting(store_url, receiver, collector, monkeypatch):
    """A world that has sent everything by the end of its `with`."""
    monkeypatch.setattr("tickwork.telemetry.export.WAIT_SECONDS", 60)
    return lambda **env: World(store_url, receiver, {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url("/"), **env})


def sent(receiver):
    return [call.headers["traceparent"] for call in receiver.calls]


def test_a_run_is_one_trace_with_a_span_for_each_attempt_in_the_callers_trace(exporting, receiver, collector):
    with exporting() as world:
        world.workflow("job", steps=[world.step("fetch"), world.step("store")])
        world.replies("/fetch", 503, 200)
        world.post("/v1/executions", {"workflow": "job", "execution_id": "one"}, headers={"traceparent": TRACEPARENT})
        world.advance("5m")

    *attempts, run = spans = spans_in(collector)
    assert [span.name for span in spans] == ["job/fetch", "job/fetch", "job/store", "job"]
    assert {span.trace_id.hex() for span in spans} == {CALLERS_TRACE}
    assert run.parent_span_id.hex() == CALLERS_SPAN
    assert {span.parent_span_id for span in attempts} == {run.span_id}
    assert sent(receiver) == [f"00-{CALLERS_TRACE}-{span.span_id.hex()}-01" for span in attempts]
    assert len(set(sent(receiver))) == 3
    assert [span.status.code == span.status.STATUS_CODE_ERROR for span in spans] == [True, False, False, False]
    assert attributes_of(attempts[0]).items() >= {("http.response.status_code", 503), ("tickwork.execution_id", "one")}
    assert run.start_time_unix_nano < attempts[1].start_time_unix_nano <= run.end_time_unix_nano

    metrics = metrics_in(collector)
    [ended] = metrics["tickwork_endings_total"].sum.data_points
    assert (attributes_of(ended), ended.as_int) == ({"workflow": "job", "status": "COMPLETED"}, 1)
    [took] = metrics["tickwork_attempt_duration_seconds"].histogram.data_points
    assert (took.count, took.bucket_counts[0], took.explicit_bounds[0]) == (3, 3, 0.05)


def test_each_scheduled_run_has_a_trace_of_its_own_and_a_trigger_or_webhook_continues_one(world, receiver):
    world.schedule(overlap="allow")
    world.advance("2m")
    world.post("/v1/schedules/s/trigger", {}, headers={"traceparent": TRACEPARENT.upper()})
    world.tick()
    secret = world.post("/v1/schedules/s/hook", {})["secret"]
    world.post("/hooks/s", {}, headers={"traceparent": TRACEPARENT, "Authorization": f"Bearer {secret}"})
    world.tick()
    first, second, *others = [each.split("-")[1] for each in sent(receiver)]
    assert len({first, second, CALLERS_TRACE}) == 3
    assert others == [CALLERS_TRACE] * 2


def test_a_traceparent_that_is_not_valid_is_ignored_and_a_steps_own_is_kept(world, receiver):
    for header in ("nonsense", f"00-{'0' * 32}-{CALLERS_SPAN}-01", f"ff{TRACEPARENT[2:]}", f"{TRACEPARENT}-more"):
        world.post("/v1/executions", {"workflow": "job"}, headers={"traceparent": header})
    world.tick()
    assert all(re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", each) for each in sent(receiver))
    assert len({each.split("-")[1] for each in sent(receiver)} - {CALLERS_TRACE, "0" * 32}) == 4
    world.workflow("job", headers={"TraceParent": "mine"})
    world.run()
    assert sent(receiver)[-1] == "mine"


def test_the_sampler_and_the_caller_decide_what_is_kept_and_targets_are_told(exporting, receiver, collector):
    with exporting(OTEL_TRACES_SAMPLER=" ParentBased_TraceIdRatio ", OTEL_TRACES_SAMPLER_ARG="0.5") as world:
        world.workflow("job")
        world.post("/v1/executions", {"workflow": "job"}, headers={"traceparent": f"{TRACEPARENT[:-2]}00"})
        world.post("/v1/executions", {"executions": [{"workflow": "job", "execution_id": f"r{n}"} for n in range(40)]})
        world.tick()
    kept = {each.split("-")[1] for each in sent(receiver) if each.endswith("-01")}
    assert kept == {span.trace_id.hex() for span in spans_in(collector)}
    assert 10 < len(kept) < 30 and CALLERS_TRACE not in kept


def test_a_span_quotes_neither_a_scripts_output_nor_a_redirects_address(exporting, receiver, collector):
    with exporting(TICKWORK_ALLOW_SCRIPTS="true") as world:
        world.put("/v1/workflows/script", {"script": "echo payroll >&2; exit 3", "retry": {"attempts": 1}})
        world.workflow("job")
        receiver.answer("/job", Answer(302, headers={"Location": receiver.url("/payroll")}))
        assert "payroll" in world.run("script")["error"] and "payroll" in world.run()["error"]
    assert [span.status.message for span in spans_in(collector)] == ["Exit code 3", "FAILED", "HTTP 302", "FAILED"]
    assert not any(b"payroll" in call.body for call in collector.calls)


def test_spans_go_by_grpc_too(exporting):
    received = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            received.extend(span.name for span in request.resource_spans[0].scope_spans[0].spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    address = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        with exporting(OTEL_EXPORTER_OTLP_TRACES_PROTOCOL="grpc", OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=address) as world:
            world.workflow("job")
            world.run()
    finally:
        server.stop(None).wait()
    assert (len(received), received[-1]) == (2, "job")


def test_variables_that_cannot_be_followed_are_named_and_stop_nothing():
    endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1/otlp/\r\n"}
    assert otel_from(endpoint).traces.endpoint == "http://127.0.0.1:1/otlp/v1/traces"
    assert otel_from(endpoint | {"OTEL_SDK_DISABLED": "True"}) == otel_from({"OTEL_SERVICE_NAME": "jobs"}) == Otel()
    assert otel_from(endpoint | {"OTEL_METRICS_EXPORTER": "none"}).metrics is None
    for name, value in {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "127.0.0.1:1",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
        "OTEL_TRACES_EXPORTER": "zipkin",
        "OTEL_TRACES_SAMPLER": "xray",
        "OTEL_METRIC_EXPORT_INTERVAL": "30s",
    }.items():
        [cause] = otel_from(endpoint | {name: value}).ignored
        assert cause.startswith(f"{name}: expected")
