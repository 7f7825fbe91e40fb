"""The Http action."""

from collections.abc import Mapping
from typing import Annotated, Any

from stanchion.actions.http.action import HttpAction
from stanchion.actions.http.messages import DEFAULT_MAX_SIZE
from stanchion.actions.http.outputs import WithData, with_headers_in_any_case
from stanchion.flow.attempt import Attempt
from stanchion.flow.fields import Positive
from stanchion.flow.task import Outputs


class Http(HttpAction, kw_only=True):
    """Makes one HTTP request.

    Outputs `uri`, `code`, `headers` (lists of values, by lower-case name), `body` (text) and `data` (the
    body parsed as JSON or XML). A status of 400 or above fails with `HTTP_<status>`.
    """

    max_response_size: Annotated[Positive, "In bytes, after decompression."] = DEFAULT_MAX_SIZE
    encrypt_body: Annotated[bool, "Treat the response's body as a secret, output as `encryptedBody`."] = False

    async def run(self, attempt: Attempt) -> Outputs:
        request = self._request(attempt)
        request.max_size = self.max_response_size
        response = await self._send(request, attempt)
        body = response.text()
        if self.encrypt_body and body:
            attempt.conceal(body)
        self._log(attempt, "RESPONSE_BODY", body)
        if not self._accepts(response.status):
            raise response.failure(opaque=self.encrypt_body)
        name = "encryptedBody" if self.encrypt_body else "body"
        return {"uri": self.uri, "code": response.status, "headers": response.headers, name: body}

    def with_derived(self, outputs: Outputs) -> Mapping[str, Any]:
        # A mapper, an error link or an operator may have supplied outputs of another shape.
        stored = with_headers_in_any_case(outputs)
        return WithData(stored) if isinstance(stored.get("body"), str) and "data" not in stored else stored
