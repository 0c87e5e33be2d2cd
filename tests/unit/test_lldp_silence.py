"""The reason that the topology gives where LLDP shows no switch."""

import pytest

from tests.graphs import discovered, graph_of
from tests.lab import faults

A2 = {"product": "A2", "cards": [0]}
UNNAMED = "lldpctl sees no switch on an interface of an HCA, and topology_interfaces is not set"


@pytest.mark.parametrize(
    ("description", "reason"),
    [
        ({**A2, "planted": {"link_down": [0]}}, "no link of its NPUs is up"),
        ({"product": "A5", "cards": [0], "hcas": 1}, "UB ports give no LLDP; lldpctl is not installed"),
        ({"hcas": 1, "lldp": {}}, "lldpctl sees no switch"),
        ({"hcas": 1, "lldp": {"eno1": "office"}}, UNNAMED),
    ],
)
def test_each_silence_has_its_own_reason(lab, description, reason):
    assert graph_of([discovered(lab(**description))]).hosts["n01"].gaps == [reason]


def test_a_port_that_cannot_be_asked_does_not_blame_the_switch(lab):
    host = lab(**A2)
    faults.plant(host, {"unsupported": "-lldp"})
    assert graph_of([discovered(host)]).hosts["n01"].gaps == ["its NPUs do not support the LLDP query"]


def test_a_silent_switch_is_named(lab):
    host = discovered(lab(**A2))
    host.ports[0]["lldp"] = None
    assert graph_of([host]).hosts["n01"].gaps == ["no switch answers on its NPUs' ports, so LLDP may be off there"]
