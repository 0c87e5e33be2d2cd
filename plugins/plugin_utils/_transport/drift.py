"""For each transport file that is not as planned, the differences that its readers would act on."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ...module_utils._transport import paths
from .._cdi.specs import specs_of
from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Change
from . import strays
from .desired import RDMA_SPEC, Transport
from .filters import TentKeys
from .state import assignments


def _drift(evidence: str) -> Change:
    return Change(evidence, "A transport file differs from the plan")


def _variables(place: str, text: str | None, want: dict[str, str]) -> Iterator[Change]:
    have = assignments(text)
    for name in dict.fromkeys((*want, *have)):
        if have.get(name) != want.get(name):
            # Only our own variables are known to hold no secret.
            found = have.get(name, "unset") if name in want else "set"
            yield _drift(f"{place}: {name} is {found}, not {want.get(name, 'unset')}")


def _stray_lines(place: str, numbers: list[int]) -> Iterator[Change]:
    if numbers:
        # The line itself may hold a secret.
        yield _drift(f"{place}: the role would not write line {listed(numbers)}")


def environment(host: Host, wanted: Transport) -> Iterator[Change]:
    text = host.system["transport"]["files"][paths.ENV_FILE]
    yield from _variables(paths.ENV_FILE, text, wanted.environment)
    yield from _stray_lines(paths.ENV_FILE, strays.in_environment(text))


def ucx(host: Host, wanted: Transport) -> Iterator[Change]:
    found = host.system["transport"]["ucx"]
    # As where UCX was installed after the last converge. Without a list to keep, no job fails for that.
    is_harmless = found["section"] is None and "UCX_NET_DEVICES" not in wanted.ucx_section
    for change in _variables(found["conf_path"], found["section"], wanted.ucx_section):
        yield change._replace(severity="warn") if is_harmless else change
    yield from _stray_lines(f"our section of {found['conf_path']}", strays.in_ucx_section(found["section"]))


def tent(host: Host, keys: TentKeys, base: str | None) -> Iterator[Change]:
    own = host.system["transport"]["tent"]
    have, want = own["whitelist"] if own else [], keys["topology/rdma_whitelist"] or []
    if have != want:
        yield _drift(f"{paths.TENT_FILE}: the whitelist is {listed(have)}, not {listed(want)}")
    if (own and own["matrix"]) != keys["topology/priority_matrix"]:
        yield _drift(f"{paths.TENT_FILE}: the priority matrix differs")
    if base:
        # The copy's mode must follow the site's file too, and only the host can compare that.
        finding = "Our TENT file differs from the site's in a copied key" if own and own.get("is_stale") else None
        yield Change(f"{paths.TENT_FILE} and {base}", finding, "warn", is_minor=True)


def matrix(host: Host, wanted: Transport) -> Iterator[Change]:
    with suppress(ValueError, RecursionError):
        if json.loads(host.system["transport"]["files"][paths.MATRIX_FILE] or "null") == wanted.filters.matrix:
            return
    yield _drift(f"{paths.MATRIX_FILE} is absent, left over or different")


def source_ports(host: Host, wanted: Transport) -> Iterator[Change]:
    lines = re.findall(r"^[^#\n].*", host.system["transport"]["files"][paths.SOURCE_PORT_FILE] or "", re.MULTILINE)
    ports, epoch = ",".join(map(str, wanted.source_ports)), wanted.state.epoch
    if lines != ([f"0.0.0.0,0.0.0.0={ports}"] if ports else []):
        yield _drift(f"{paths.SOURCE_PORT_FILE} does not hold the ports of epoch {epoch}: {ports or 'none'}")


def spec(host: Host, wanted: Transport) -> Iterator[Change]:
    found = specs_of(host).get(RDMA_SPEC)
    if found is None or found.content != wanted.spec:
        yield _drift(f"{RDMA_SPEC} {'differs' if found else 'does not exist'}")
