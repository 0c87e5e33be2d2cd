"""What leads a technician to the part: the fact, and the ticket."""

import json
import random

import pytest

from plugins.module_utils._capture.bundle import capture
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._topology.probe import lldp_peers
from tests.lab import faults, software
from tests.sequence import LabSequence
from tests.support import probe, runner

pytestmark = pytest.mark.slow
SERIAL, BMC = "2102314VAB10P9100123", "10.9.8.7"


def fit_bmc(host, address=BMC, is_loaded=True, status=0):
    """The lines are those of ipmi_lan_print in ipmitool's lib/ipmi_lanp.c."""
    rows = {"IP Address Source": "Static Address", "IP Address": address, "SNMP Community String": "hunter2"}
    text = "".join(f"{name:24}: {value}\n" for name, value in rows.items())
    host.write("/usr/bin/ipmitool", f"#!/bin/sh\n[ \"$*\" = 'lan print' ] && printf '{text}'\nexit {status}\n", 0o755)
    host.attributes("/sys/class/dmi/id", product_serial=SERIAL)
    if is_loaded:
        host.write("/sys/class/ipmi/ipmi0/dev", "240:0\n")


@pytest.mark.parametrize(
    ("bmc", "address"), [({}, BMC), ({"status": 1}, BMC), ({"is_loaded": False}, None), ({"address": "0.0.0.0"}, None)]
)
def test_the_bmc_is_asked_only_through_a_loaded_driver(lab, bmc, address):
    fit_bmc(host := lab(), **bmc)
    assert probe(host, probe_health=True).system["whereabouts"] == {
        "serial": SERIAL,
        "bmc_address": address,
        "cables": {},
    }


@pytest.mark.parametrize("text", ["To be filled by O.E.M.", "Not Specified", "0123456789", " "])
def test_a_placeholder_is_no_serial(lab, text):
    (host := lab()).attributes("/sys/class/dmi/id", product_serial=text, chassis_serial="C1")
    assert probe(host, probe_health=True).system["whereabouts"]["serial"] == "C1"


def test_a_capture_has_none_of_it(lab):
    fit_bmc(host := lab(hcas=1, lldp={"eth0": "leaf-secret"}))
    options = {"root": str(host.root), "source": "auto", "health": True, "names": [], "timeout": 30}
    text = json.dumps(capture(runner(host), {**options, "tent_file": None, "ucx_prefix": None}))
    assert [word for word in (SERIAL, BMC, "hunter2", "leaf-secret") if word in text] == []


def test_any_port_from_lldpctl_is_read_or_refused(lab):
    host, draw = lab(), random.Random(1)

    def read(port):
        peer = {"name": "eth0", "chassis": [{"name": [{"value": "leaf"}]}], "port": port}
        host.write("/usr/sbin/lldpctl", f"#!/bin/sh\necho '{json.dumps({'lldp': [{'interface': [peer]}]})}'\n", 0o755)
        try:
            return lldp_peers(runner(host))["eth0"][1]
        except Refusal:
            return ""

    def junk(depth):
        key = draw.choice(("id", "descr", "value", "type"))
        return draw.choice(([{key: junk(depth - 1)}], [junk(depth - 1)], 7)) if depth else draw.choice((None, "x", {}))

    assert read([{"id": [{"type": "mac", "value": "02:00:00:00:00:07"}], "descr": [{"value": "swp7"}]}]) == "swp7"
    assert all(isinstance(read(junk(3)), str) for _ in range(40))


@pytest.fixture
def site(fleet_of):
    host = {"product": "A2", "cards": [0, 1], "addressed": True, "hcas": 2}
    fleet = fleet_of({"n01": host, "n02": host}, all={"rollout_drain": "none", "npufleet_expect": {"hcas": 2}})
    fit_bmc(fleet["n02"])
    interface = probe(fleet["n02"]).hcas["mlx5_1"]["netdevs"][0]["name"]
    software.install_lldpd(fleet["n02"], {interface: "tor-3"})
    run = LabSequence(fleet)
    assert run.playbook("gate") == {}
    return fleet, run, fleet.folder / "npufleet-report/tickets/n02.txt"


def test_a_ticket_has_the_last_switch_port_of_each_link_that_is_down(site):
    fleet, run, ticket = site
    faults.plant(fleet["n02"], {"link_down": [1], "hca_down": "mlx5_1"})
    software.install_lldpd(fleet["n02"], {})
    run.playbook("repair", repair_bmc_address="bmc-n02")
    wanted = (f"Serial number: {SERIAL}", "Rack: not known. Set npufleet_rack", "BMC address: bmc-n02")
    wanted += ("NPU 1 port was last seen on leaf-1 400GE1/0/2", "was last seen on tor-3 100GE1/0/1")
    assert [text for text in wanted if text not in ticket.read_text()] == [], ticket.read_text()


def test_a_host_that_is_off_gets_a_ticket_and_still_goes_back_by_itself(site):
    _, run, ticket = site
    run.off.add("n02")
    run.playbook("repair", npufleet_rack="B12")
    assert f"Serial number: {SERIAL}\n  Rack: B12\n  BMC address: {BMC}\n" in ticket.read_text()
    run.off.clear()
    assert (run.playbook("repair"), ticket.exists()) == ({}, False)
