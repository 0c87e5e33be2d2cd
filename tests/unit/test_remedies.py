"""A remedy harms no job, and is believed only on evidence."""

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._repair.remedies import BusyError, Remedies
from tests.lab import faults
from tests.support import runner
from tests.unit.test_repair import A2, RESET, Site

ALL = {**RESET, "repair_allow_reboot": True, "repair_allow_restore": True}


def remedies(host, source="auto"):
    return Remedies(runner(host), source, probe_timeout=30)


@pytest.mark.parametrize(
    ("product", "addresses", "resets"),
    [
        ("A3", ["-i 0 -c 1", "-i 1 -c 0"], ["reset 0,1,2,3"]),
        ("A5", ["-i 0", "-i 1"], ["reset 0", "reset 1"]),
        ("310P", ["-i 4864 -c 0", "-i 8960 -c 0"], ["reset 0,1", "reset 2,3"]),
    ],
)
def test_a_reset_of_the_whole_host_is_not_repeated_and_a_refusal_is_noticed(lab, product, addresses, resets):
    host, addresses = lab(product, cards=[0, 1], dcmi=False), [address.split() for address in addresses]
    assert remedies(host).reset(addresses)
    faults.plant(host, {"refused_reset": True})
    if product == "A3":
        assert not remedies(host).reset(addresses)
    else:
        with pytest.raises(Refusal, match=r"exited with 211: Message : resetting .* Failed to reset"):
            remedies(host).reset(addresses)
    assert host.history() == resets


def test_a_reset_that_only_prints_success_is_unproven_and_a_reboot_follows(lab):
    site = Site(lab(**A2, planted={"alarm": 1, "refused_reset": True}))
    order = site.play("repair", **ALL)
    assert (site.tries, site.host.history()) == ([("reset", "unproven"), ("reboot", "done")], [])
    assert "reset (NPU 1): unproven" in order.ticket


@pytest.mark.parametrize("source", ["auto", "npu-smi"])
@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        ({"busy_npu": 1}, "process 4242 is on card 1 chip 0"),
        ({"busy_npu": 1, "failing_query": [1, "processes"]}, "the process list of card 1 chip 0 cannot be read"),
        ({"missing": "/usr/local"}, "the driver does not say who uses it"),
    ],
)
def test_a_doubt_is_not_idle(lab, source, planted, cause):
    with pytest.raises(BusyError, match=cause):
        remedies(lab("A2", cards=[0, 1], planted=planted), source).require_idle()


def test_a_job_that_starts_between_two_resets_stops_the_second(lab):
    host = lab("A5", cards=[0, 1], dcmi=False)
    host.misbehave("proc-mem -i 1", "print", after=1, stdout="\tProcess id:77 Process name:python3\n")
    with pytest.raises(BusyError, match="process 77"):
        remedies(host).reset([["-i", "0"], ["-i", "1"]])
    assert host.history() == ["reset 0"]


class LateJob(Site):
    """A job starts once the remedy has been written down."""

    def module(self, host, name, arguments):
        if name == "_npu_remedy":
            faults.plant(self.host, {"busy_npu": 1})
        return super().module(host, name, arguments)


@pytest.mark.parametrize(
    ("planted", "remedy"),
    [({"alarm": 0}, "reset"), ({"alarm": 0}, "reboot"), ({"port": [0, {"address": "10.20.0.99"}]}, "restore")],
)
def test_a_late_job_stops_the_remedy_and_spends_no_try(lab, planted, remedy):
    site = LateJob(lab(**A2, planted=planted))
    order = site.play("repair", **{f"repair_allow_{remedy}": True})
    assert (order.state, "not idle: process 4242" in order.why) == ("stuck", True)
    assert (site.tries, site.reboots, site.host.history()) == ([], [], [])
    assert not [line for line in site.host.launches() if "recovery" in line]


def test_a_host_without_a_driver_goes_straight_to_a_ticket(lab):
    site = Site(lab(**A2, planted={"no_driver": True}))
    order = site.play("repair", **ALL, repair_allow_converge=True, npufleet_expect={"npu_count": 2})
    assert (order.state, site.tries, "npufleet.ascend.install" in order.ticket) == ("ticket", [], True)


def test_a_dead_ub_port_gets_no_reset(lab):
    site = Site(lab("A5", cards=[0, 1]))
    with site.host.changing_chip(1) as chip:
        chip["codes"] = ["81B18603"]
    order = site.play("repair", **ALL)
    assert (order.state, site.tries, "Check the cable" in order.ticket) == ("ticket", [], True)
