"""The request that each kind of Cloud Scheduler target stands for."""

import base64
import re
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec import field as struct_field
from yarl import URL

from tickwork.cli.importing.addresses import APP_ENGINE_HEADERS, app_engine_address, joined
from tickwork.cli.importing.google.bodies import refuse_credentials
from tickwork.cli.importing.result import Form, LeftOut
from tickwork.cli.importing.secrets import parameter_holds_credential
from tickwork.model.requests.checks import is_http_url
from tickwork.model.text.jsontext import dumps
from tickwork.rules.security.audience import audience_of
from tickwork.rules.security.credentials import address_holds_credential
from tickwork.timing import MINUTE

_COMPUTED_HEADERS = re.compile(r"(?i)host|content-length|x-(google-|appengine-|cloudscheduler).*")
_GOOGLE_API = re.compile(r"(?i)https://[a-z0-9.-]+\.googleapis\.com(:443)?([/?].*)?")
_FULL_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


@dataclass
class Request:
    step: Form
    schedule_fields: Form = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    default_timeout: int = 3 * MINUTE


class _Token(Struct, rename="camel"):
    service_account_email: str = "the job's account"
    audience: str = ""
    scope: str = _FULL_SCOPE


class _Call(Struct, rename="camel"):
    http_method: str = "POST"
    headers: dict[str, str] = struct_field(default_factory=dict)
    body: bytes = b""

    def to(self, url: str, job_id: str, user_agent: str) -> Request:
        method = self.http_method.strip().upper().replace("HTTP_METHOD_UNSPECIFIED", "POST")
        headers = {name: value for name, value in self.headers.items() if not _COMPUTED_HEADERS.fullmatch(name)}
        defaults = {"User-Agent": user_agent, "X-CloudScheduler": "true", "X-CloudScheduler-JobName": job_id}
        if self.body:
            defaults["Content-Type"] = "application/octet-stream"
        given = {name.lower() for name in headers}
        headers |= {name: value for name, value in defaults.items() if name.lower() not in given}
        step = {"url": url, "method": method, "headers": headers, "send": "input" if self.body else "nothing"}
        if not self.body:
            return Request(step)
        try:
            text = self.body.decode()
        except UnicodeDecodeError:
            raise LeftOut("its body is not UTF-8 text, which is all that a url step sends; use a script") from None
        refuse_credentials(text)
        # As text, even if it is JSON, so that the target gets the same bytes.
        return Request(step, {"input": text})


class HttpTarget(_Call, rename="camel"):
    uri: str = ""
    oidc_token: _Token | None = None
    oauth_token: _Token | None = None

    def request(self, job_id: str) -> Request:
        if not is_http_url(url := self.uri.strip()):
            raise LeftOut("its uri is not an http or https address")
        request = self.to(url, job_id, "Google-Cloud-Scheduler")
        if self.oidc_token or self.oauth_token:
            headers = request.step["headers"]
            request.step["headers"] = {name: headers[name] for name in headers if name.lower() != "authorization"}
        if self.oauth_token:
            _add_oauth(request, self.oauth_token)
        else:
            request.step["follow_redirects"] = True
        if self.oidc_token:
            _add_oidc(request, self.oidc_token)
        return request


def _add_oauth(request: Request, token: _Token) -> None:
    if not _GOOGLE_API.fullmatch(request.step["url"]):
        raise LeftOut("it sends an OAuth token, which Tickwork sends only to https://*.googleapis.com")
    request.step["oauth"] = True
    request.changes.append(f"it calls as TICKWORK_OAUTH_ACCOUNT, which needs the role of {token.service_account_email}")
    if token.scope != _FULL_SCOPE:
        request.changes.append(f"its token has the scope cloud-platform, not {token.scope}")


def _add_oidc(request: Request, token: _Token) -> None:
    url = request.step["url"]
    if not url.lower().startswith("https:"):
        raise LeftOut("it sends an ID token, which Tickwork sends only over HTTPS")
    request.changes.append(f"its ID token is of the account that runs steps, not of {token.service_account_email}")
    try:
        audience, usual = token.audience or url, audience_of(URL(url))
    except ValueError:
        raise LeftOut("its uri has no valid host") from None
    if audience == usual:
        request.step["oidc"] = True
    elif address_holds_credential(audience) or any(map(parameter_holds_credential, re.split("[?&]", audience)[1:])):
        request.step["oidc"] = True
        request.changes.append(f"its audience held a credential, and is now {usual}")
    else:
        request.step["oidc"] = {"audience": audience}
        request.changes.append(f"before you apply it, add {audience} to TICKWORK_OIDC_AUDIENCES")


class _Routing(Struct):
    service: str = ""
    version: str = ""
    instance: str = ""
    host: str = ""


class AppEngineTarget(_Call, rename="camel"):
    relative_uri: str = ""
    app_engine_routing: _Routing = struct_field(default_factory=_Routing)

    def request(self, job_id: str, base_url: str | None) -> Request:
        routing = self.app_engine_routing
        if base_url:
            app = app_engine_address(base_url, routing.instance, routing.version, routing.service)
        elif re.fullmatch(r"[\w.-]+", routing.host):
            app = app_engine_address(f"https://{routing.host}")
        else:
            raise LeftOut("it does not name its app's host; add --base-url")
        url = joined(app, self.relative_uri or "/")
        request = self.to(url, job_id, "AppEngine-Google; (+http://code.google.com/appengine)")
        request.changes += [APP_ENGINE_HEADERS, "a 503 spends an attempt, where the source retried it regardless"]
        request.default_timeout = 10 * MINUTE
        return request


class PubsubTarget(Struct, rename="camel"):
    topic_name: str
    data: bytes = b""
    attributes: dict[str, str] = struct_field(default_factory=dict)

    def request(self) -> Request:
        if not re.fullmatch(r"projects/[\w.:-]+/topics/[\w.~+%-]+", self.topic_name):
            raise LeftOut("its topicName is not projects/PROJECT/topics/TOPIC")
        refuse_credentials(self.data.decode(errors="replace"))
        refuse_credentials(dumps(self.attributes))
        message = {"data": base64.b64encode(self.data).decode(), "attributes": self.attributes}
        url = f"https://pubsub.googleapis.com/v1/{self.topic_name.replace('%', '%25')}:publish"
        return Request(
            {"url": url, "send": "input", "oauth": True},
            {"input": {"messages": [{name: value for name, value in message.items() if value}]}},
            ["it publishes as TICKWORK_OAUTH_ACCOUNT, which needs roles/pubsub.publisher on the topic"],
        )
