"""The official client, set up as kubernetes.core does it, with deadlines and plain errors.

It is imported where it is used, because that takes longer than a small gate, which never needs it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from ansible.module_utils.basic import missing_required_lib

from ...module_utils._host.errors import Refusal, excerpt
from .._fleet.settings import KubeAccess
from .kinds import ApiObject

MANAGER = "npufleet"
WORKERS = 8
_PAGE = 500
_DRY_RUN = {"dryRun": "All"}
_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER = 10, 60
_MAX_PAUSE = 10
_ATTEMPTS = 3
_USUAL = "usual_kubeconfig"
# The client's attribute, and the K8S_AUTH_ variables that set it. The first spelling wins.
_SPELLINGS = {
    "verify_ssl": ("VALIDATE_CERTS", "VERIFY_SSL"),
    "ssl_ca_cert": ("CA_CERT", "SSL_CA_CERT"),
    "cert_file": ("CLIENT_CERT", "CERT_FILE"),
    "key_file": ("CLIENT_KEY", "KEY_FILE"),
    **{name: (name.upper(),) for name in ("kubeconfig", "context", "host", "api_key", "username", "password")},
    **{name: (name.upper(),) for name in ("proxy", "no_proxy", "impersonate_user")},
}

_Json = Mapping[str, object]


class ApiError(Refusal):
    """A call has failed. `status` is None where the server gave no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def credentials(settings: KubeAccess, environment: Mapping[str, str]) -> dict[str, str]:
    found = (
        (name, environment.get(f"K8S_AUTH_{word}")) for name, words in _SPELLINGS.items() for word in reversed(words)
    )
    own = (("kubeconfig", settings["npufleet_kubeconfig"]), ("context", settings["npufleet_kube_context"]))
    return {name: value for name, value in (*found, *own, (_USUAL, environment.get("KUBECONFIG"))) if value}


def names_a_cluster(given: Mapping[str, str]) -> bool:
    """Returns whether the user has chosen a cluster. KUBECONFIG does not count: a shell may have it for other work."""
    return bool(set(given) - {_USUAL})


def _kubeconfig(given: Mapping[str, str]) -> str | None:
    """Returns the kubeconfig's path, or None for a pod's own account, which counts last as it does for kubectl."""
    named, usual = given.get("kubeconfig") or given.get(_USUAL), os.path.expanduser("~/.kube/config")
    is_pod = "KUBERNETES_SERVICE_HOST" in os.environ and "context" not in given and not os.path.exists(usual)
    return named or (None if is_pod else usual)


def _configuration(given: Mapping[str, str]) -> Any:
    import urllib3
    from kubernetes import client, config

    settings = client.Configuration()
    is_complete = "host" in given and any(
        set(needed) <= set(given) for needed in (["api_key"], ["username", "password"], ["cert_file", "key_file"])
    )
    path = _kubeconfig(given)
    try:
        if not is_complete and path is None:
            config.load_incluster_config(settings)
        elif not is_complete:
            config.load_kube_config(path, given.get("context"), settings, persist_config=False)
    except Exception as error:  # noqa: BLE001 - the loader raises many kinds, and a parser's may quote a token
        cause = error if isinstance(error, (config.ConfigException, OSError)) else type(error).__name__
        raise ApiError(
            f"cannot use {path or 'the service account of this pod'} ({cause});"
            " set npufleet_kubeconfig or the K8S_AUTH_ variables"
        ) from None
    for name in {"host", "ssl_ca_cert", "cert_file", "key_file", "proxy", "no_proxy"} & set(given):
        setattr(settings, name, given[name].rstrip("/"))
    if "verify_ssl" in given:
        settings.verify_ssl = given["verify_ssl"].lower() not in ("0", "false", "no")
    if "api_key" in given or {"username", "password"} <= set(given):
        basic = urllib3.make_headers(basic_auth=f"{given.get('username')}:{given.get('password')}")["authorization"]
        header = f"Bearer {given['api_key']}" if "api_key" in given else basic
        settings.api_key = dict.fromkeys(("authorization", "BearerToken"), header)
        settings.refresh_api_key_hook = None
    return settings


def _retries() -> Any:
    import urllib3

    class Retry(urllib3.Retry):
        def parse_retry_after(self, retry_after: str) -> float:
            return float(min(super().parse_retry_after(retry_after), _MAX_PAUSE))

    # Every write of ours can be repeated.
    busy = (429, 502, 503, 504)
    return Retry(
        6,
        connect=2,
        read=2,
        other=0,
        status_forcelist=busy,
        allowed_methods=None,
        backoff_factor=0.25,
        raise_on_status=False,
    )


class Api:
    def __init__(self, given: Mapping[str, str], dry_run: bool = False) -> None:
        try:
            import urllib3
            from kubernetes import client, dynamic
        except ImportError:
            raise ApiError(missing_required_lib("kubernetes")) from None
        settings = _configuration(given)
        settings.retries, settings.connection_pool_maxsize = _retries(), WORKERS
        try:
            transport = client.ApiClient(settings)
            self._server = str(urllib3.util.parse_url(settings.host)._replace(auth=None))
        except urllib3.exceptions.LocationValueError:
            # Its text would show a password in the address.
            raise ApiError(
                "the address of the API server or of its proxy is not a URL;"
                " check the kubeconfig, K8S_AUTH_HOST and K8S_AUTH_PROXY"
            ) from None
        if "impersonate_user" in given:
            transport.set_default_header("Impersonate-User", given["impersonate_user"])
        # Our paths are fixed, so discovery would only cost calls and write a cache.
        self._client = dynamic.DynamicClient(transport, discoverer=lambda *__: None)
        self.is_dry_run, self._writing = dry_run, _DRY_RUN if dry_run else {}

    def _call(
        self, method: str, path: str, query: _Json, body: _Json | None = None, kind: str | None = None
    ) -> ApiObject:
        import urllib3
        from kubernetes import client

        try:
            answer = self._client.request(
                method,
                path,
                body=body,
                query_params=list(query.items()),
                content_type=kind,
                serialize=False,
                _request_timeout=(_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER),
            )
            return dict(json.loads(answer.data))
        except client.ApiException as error:
            cause = excerpt(_message(error), 400)
            raise ApiError(
                f"{self._server} refused {method} {path} with {error.status}: {cause}", error.status or None
            ) from None
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            cause = excerpt(str(getattr(error, "reason", error)))
            raise ApiError(f"{self._server} did not answer {method} {path}: {cause}") from None

    def get(self, path: str) -> ApiObject:
        return self._call("GET", path, {})

    def items(self, path: str, **selectors: str) -> list[ApiObject]:
        found: list[ApiObject] = []
        token, attempts = "", _ATTEMPTS
        while True:
            try:
                page = self._call("GET", path, {**selectors, "limit": _PAGE, "continue": token})
            except ApiError as error:
                attempts -= 1
                if error.status != HTTPStatus.GONE or not attempts:
                    raise
                found, token = [], ""
                continue
            found += page["items"]
            token = page["metadata"].get("continue")
            if not token:
                return found

    def apply(self, path: str, body: _Json, force: bool = False, dry_run: bool = False) -> ApiObject:
        query = {**(_DRY_RUN if dry_run else self._writing), "fieldManager": MANAGER, "force": str(force).lower()}
        return self._call("PATCH", path, query, body, "application/apply-patch+yaml")

    def merge(self, path: str, body: _Json) -> ApiObject:
        query = {**self._writing, "fieldManager": MANAGER}
        return self._call("PATCH", path, query, body, "application/merge-patch+json")

    def delete(self, path: str) -> None:
        self._call("DELETE", path, self._writing)


def _message(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (TypeError, ValueError, KeyError):
        return str(error.reason)
