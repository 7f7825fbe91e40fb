"""The `options` of Http and Download."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, ClassVar, Literal
from urllib.parse import quote

from stanchion.actions.http.messages import is_charset
from stanchion.flow.fields import Duration, Mark, Model, Objection, Range, is_template

Port = Annotated[int, Range(1, 65535)]
Logged = Literal["REQUEST_HEADERS", "REQUEST_BODY", "RESPONSE_HEADERS", "RESPONSE_BODY"]


class Timeouts(Model, kw_only=True):
    """Limits on the stages of a request. The task's own `timeout` bounds the whole."""

    connect_timeout: Annotated[Duration | None, "To get a connection; 30 seconds by default."] = None
    read_idle_timeout: Annotated[Duration | None, "The longest silence; 5 minutes by default."] = None


class Auth(Model, kw_only=True):
    """Credentials for the server."""

    type: Annotated[Literal["BASIC", "BEARER", "DIGEST"], "The scheme."]
    username: Annotated[str | None, "For BASIC and DIGEST."] = None
    password: Annotated[str | None, Mark.SECRET, "For BASIC and DIGEST."] = None
    token: Annotated[str | None, Mark.SECRET, "For BEARER."] = None

    def objections(self) -> Iterator[Objection]:
        if self.type == "BEARER" and (self.token is None or self.username or self.password):
            yield "", "BEARER takes a 'token', and no 'username' or 'password'"
        if self.type in ("BASIC", "DIGEST") and (self.username is None or self.token):
            yield "", f"{self.type} takes a 'username' and a 'password', and no 'token'"


class Proxy(Model, kw_only=True):
    """An HTTP proxy to go through."""

    type: Annotated[Literal["HTTP", "DIRECT"], "DIRECT turns the proxy off."] = "HTTP"
    address: Annotated[str | None, "The proxy's host."] = None
    port: Annotated[Port, "The proxy's port."] = 80
    username: Annotated[str | None, "For the proxy."] = None
    password: Annotated[str | None, Mark.SECRET, "For the proxy."] = None

    def objections(self) -> Iterator[Objection]:
        if self.type == "HTTP" and self.address is None:
            yield "", "a proxy needs an 'address'"
        if self.address and "/" in self.address and not is_template(self.address):
            yield "address", "a proxy's address is a host, with no scheme or path"
        if self.password is not None and self.username is None:
            yield "password", "a 'password' needs a 'username'"

    def url(self) -> str | None:
        if self.type == "DIRECT":
            return None
        host = f"[{self.address}]" if ":" in (self.address or "") else self.address
        if self.username is None:
            return f"http://{host}:{self.port}"
        return f"http://{quote(self.username, '')}:{quote(self.password or '', '')}@{host}:{self.port}"


class Ssl(Model, kw_only=True):
    """How the server's certificate is checked."""

    insecure_trust_all_certificates: Annotated[bool, "Accept any certificate."] = False


class Options(Model, kw_only=True):
    """How a request is made, and which statuses count as success."""

    allow_failed: Annotated[bool, "A status of 400 or above does not fail the task."] = False
    allowed_response_codes: Annotated[
        Sequence[int] | None, "The only statuses of 400 or above that pass; overrides `allowFailed`."
    ] = None
    follow_redirects: Annotated[bool, "Follow up to 10 redirects."] = True
    timeout: Annotated[Timeouts | None, "Limits on connecting and on silence."] = None
    auth: Annotated[Auth | None, "Credentials for the server."] = None
    proxy: Annotated[Proxy | None, "A proxy to go through."] = None
    ssl: Annotated[Ssl | None, "How the certificate is checked."] = None
    default_charset: Annotated[str, "For bodies whose content type names no charset."] = "UTF-8"
    logs: Annotated[Sequence[Logged], "What to log, at DEBUG level."] = ()

    connect_timeout: Annotated[Duration | None, "Short for `timeout.connectTimeout`."] = None
    read_timeout: Annotated[Duration | None, "Short for `timeout.readIdleTimeout`."] = None
    basic_auth_user: Annotated[str | None, "Short for a BASIC `auth.username`."] = None
    basic_auth_password: Annotated[str | None, Mark.SECRET, "Short for a BASIC `auth.password`."] = None

    spellings: ClassVar[Mapping[str, str]] = {"readIdleTimeout": "readTimeout"}
    unsupported: ClassVar[Mapping[str, str]] = {
        **{
            f"proxy{key}": f"use proxy.{key.lower()}"
            for key in ("Type", "Address", "Port", "Username", "Password")
        },
        "logLevel": "list what to log under 'logs'",
        "maxContentLength": "use the task's 'maxResponseSize'",
        "connectionPoolIdleTimeout": "remove it: idle connections are closed after a second",
    }

    def objections(self) -> Iterator[Objection]:
        if self.auth and self.basic_auth_user is not None:
            yield "basicAuthUser", "give 'auth' or 'basicAuthUser', not both"
        if self.basic_auth_password is not None and self.basic_auth_user is None:
            yield "basicAuthPassword", "'basicAuthPassword' needs 'basicAuthUser'"
        if self.timeout and None not in (self.timeout.connect_timeout, self.connect_timeout):
            yield "connectTimeout", "'timeout.connectTimeout' is given too"
        if self.timeout and None not in (self.timeout.read_idle_timeout, self.read_timeout):
            yield "readTimeout", "'timeout.readIdleTimeout' is given too"
        if not is_template(self.default_charset) and not is_charset(self.default_charset):
            yield "defaultCharset", f"'{self.default_charset}' is not a known charset"

    def credentials(self) -> Auth | None:
        if self.basic_auth_user is None:
            return self.auth
        return Auth(type="BASIC", username=self.basic_auth_user, password=self.basic_auth_password)
