"""One request and its answer, with every failure raised as one of denshare's own exceptions."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx
from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake

from denshare import errors
from denshare.client.transport import distrust, is_base_url, proxy_for, settings_for, through
from denshare.errors import DenshareError, InvalidInput, NotFound, Unavailable
from denshare.notices import Notice, sentences

PAUSES = (0.2, 0.8)  # in seconds, before the second and the third try

_CONNECT_SECONDS = 10
_NOTICES = TypeAdapter(list[Notice])
_ERROR_OF_TYPE = {
    "urn:denshare:problem:" + to_snake(name).replace("_", "-"): kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, DenshareError)
}
_ERROR_OF_STATUS = {404: NotFound, 413: InvalidInput, 415: InvalidInput}  # for problems that have no type

NOT_FOUND_TYPE = "urn:denshare:problem:not-found"


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float, proxy: str | None) -> None:
        if not is_base_url(url):
            raise InvalidInput("bad_url", field="url")
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            raise InvalidInput("bad_key", field="key")
        via = proxy_for(url, proxy)
        self._route = url + through(via)
        self._http = httpx.Client(
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS), **settings_for(url, key, via)
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> bytes:
        """The body of a successful answer. A request that is safe to repeat outlasts a dropped connection."""
        if idempotency_key and not (idempotency_key.isascii() and idempotency_key.isprintable()):
            raise InvalidInput("bad_idempotency_key", field="idempotency_key")
        try:
            request = self._http.build_request(
                method,
                path,
                params={field: value for field, value in (query or {}).items() if value is not None},
                json=body,
                headers={"Idempotency-Key": idempotency_key} if idempotency_key else None,
            )
        except (TypeError, ValueError, httpx.InvalidURL):
            raise InvalidInput("unsendable") from None
        try:
            response = self._answer_to(request, PAUSES if method == "GET" or idempotency_key else ())
        except httpx.HTTPError as error:
            raise self._unreachable(error, idempotency_key) from None
        if not response.is_success:
            raise self._refusal(response)
        return response.content

    def _answer_to(self, request: httpx.Request, pauses: tuple[float, ...]) -> httpx.Response:
        for pause in pauses:
            try:
                return self._http.send(request)
            except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
                if distrust(error):
                    raise
            time.sleep(pause)
        return self._http.send(request)

    def _unreachable(self, error: httpx.HTTPError, idempotency_key: str | None) -> Unavailable:
        if reason := distrust(error):
            return Unavailable("untrusted_service", url=self._route, reason=reason)
        failure = Unavailable("service_silent", url=self._route, failure=type(error).__name__)
        if idempotency_key:
            failure.notices.append(Notice.of("retry_with_key", key=idempotency_key))
        return failure

    def _refusal(self, response: httpx.Response) -> DenshareError:
        if response.headers.get("content-type") == "application/problem+json":
            with suppress(ValueError, LookupError, TypeError):
                problem = response.json()
                kind = _ERROR_OF_TYPE.get(problem["type"]) or _ERROR_OF_STATUS.get(response.status_code, Unavailable)
                notices = _NOTICES.validate_python(problem.get("notices", []))
                is_known = notices and all(notice.code in sentences() for notice in notices)
                return kind.of(notices) if is_known else kind(str(problem["detail"]))
        return Unavailable("not_a_service", url=self._route, status=response.status_code)
