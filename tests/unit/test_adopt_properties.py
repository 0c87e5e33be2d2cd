"""After adopt on a healthy lab fleet, the gate finds nothing new and converge changes no port."""

import random

import pytest

from tests.adoption import Adopted, said
from tests.lab.host import LabHost
from tests.support import probe

pytestmark = pytest.mark.slow

# The product, and the address of a host's port with its gateway. `drawn` is a random number of that port's own.
FLEETS = {
    "a subnet for each rail": ("A2", lambda n, key, drawn: (f"10.20.{key}.{10 + n}/24", f"10.20.{key}.1")),
    "host by host": ("A3", lambda n, key, drawn: (f"10.20.0.{16 * n + key}/16", "10.20.255.254")),
    "chip by chip": ("910A", lambda n, key, drawn: (f"10.20.{key}.{n}/20", None)),
    "a subnet for each host": ("A2", lambda n, key, drawn: (f"10.20.{n}.{100 + key}/24", f"10.20.{n}.254")),
    "IPv6": ("A2", lambda n, key, drawn: (f"fd00:{key}::{16 + n:x}/64", f"fd00:{key}::1")),
    "no pattern": ("A2", lambda n, key, drawn: (f"10.20.0.{drawn}/24", "10.20.0.1")),
    "no addresses": ("A2", None),
    "no ports": ("310P", None),
    "UB": ("A5", None),
}


def address(host, key, interface, gateway, detects):
    own, length = interface.split("/")
    masks = {"16": "255.255.0.0", "20": "255.255.240.0", "24": "255.255.255.0"}
    six = " -inet6" if ":" in own else ""
    host.hccn_tool(
        f"-i {key} -ip{six} -s "
        + (f"ipv6_address {own} prefix_length {length}" if six else f"address {own} netmask {masks[length]}")
    )
    if gateway:
        host.hccn_tool(f"-i {key} -gateway{six} -s {'ipv6_gateway' if six else 'gateway'} {gateway}")
    if gateway and detects and not six:
        host.hccn_tool(f"-i {key} -netdetect -s address {gateway}")


@pytest.mark.parametrize(("seed", "name"), list(enumerate(FLEETS)))
def test_a_healthy_fleet_is_declared_as_it_is(tmp_path, seed, name):
    draw, (product, layout) = random.Random(seed), FLEETS[name]
    cards = sorted(draw.sample(range(4), 1 if product in ("A3", "310P") else 2))
    free, detects = draw.sample(range(2, 250), 20), draw.random() < 0.7
    shared = {"product": product, "cards": cards, "hcas": draw.randrange(3)}
    hosts = []
    for number in sorted(draw.sample(range(1, 12), 3)):
        host = LabHost.build(tmp_path / f"n{number:02}", **shared)
        for key in host.ports() if layout else ():
            address(host, key, *layout(number, key, free.pop()), detects)
        hosts.append(probe(host))
    adopted = Adopted(tmp_path / "inventory", hosts)

    assert (adopted.news(), adopted.changes(), adopted.named("EXCEPTION")) == (set(), {}, [])
    assert {severity for *_, severity in said(adopted.hosts)} <= {"warn"}
    for host in adopted.hosts:
        assert (host.expected["generation"], host.expected["npu_count"]) == (product, 2)
        assert bool(host.settings["hccn_rails"]) == (layout is not None and name != "no pattern"), adopted.text
        assert bool(host.settings["hccn_ports"]) == (name == "no pattern")
        assert len(host.expected["hcas"] or ()) == shared["hcas"]
