"""Files in the vendor's earlier formats."""

import copy

import pytest

from plugins.module_utils._npu.generations import BY_NAME
from plugins.plugin_utils._fleet.settings import Settings, variable_names
from plugins.plugin_utils._hccn.plan import plan
from plugins.plugin_utils._inventory.addresses_2023 import addresses
from plugins.plugin_utils._ranktable.live import job_mismatches
from plugins.plugin_utils._ranktable.validation import problems_of
from tests.support import build_report, evidence, findings, probe, settings_from

COVERED = {"hccn-old-inventory"}
INSTANCES = [
    {
        "pod_name": f"job-{key}",
        "server_id": "10.0.0.1",
        "devices": [{"device_id": f"{key}", "device_ip": f"10.20.{key}.11"}],
    }
    for key in (0, 1)
]
GROUP = {"group_name": "job", "device_count": "2", "instance_count": "2", "instance_list": INSTANCES}


def group_table(change=None):
    table = copy.deepcopy({"status": "completed", "group_count": "1", "group_list": [GROUP]})
    if change:
        change(table, table["group_list"][0], table["group_list"][0]["instance_list"][1])
    return table


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda table, *_: table.update(group_count="2"), "group_count is 2, but 1 are listed"),
        (lambda table, *_: table.update(status="initializing"), 'status is "initializing"'),
        (lambda table, *_: table.update(version="1.0"), "group_list belongs to the older layout"),
        (lambda table, *_: table.update(group_list=[[]]), "group_list[0] is a list"),
        (lambda _, group, __: group.update(device_count="8"), "device_count is 8, but 2 are listed"),
        (lambda _, group, __: group.update(instance_count=2), "instance_count is 2, not a string"),
        (lambda *parts: parts[2].update(pod_name="job-0"), "pod_name is not unique"),
        (lambda *parts: parts[2].pop("server_id"), "instance_list[1].server_id is missing"),
        (lambda *parts: parts[2]["devices"][0].update(device_id="0"), "device_id is not unique"),
        (lambda *parts: parts[2]["devices"][0].update(device_ip="10.20.0.11"), "device_ip is not unique"),
        (lambda *parts: parts[2].update(server_id="n2", devices=[{"device_id": "0"}]), "device_ip is missing"),
    ],
)
def test_a_group_list_is_checked_by_its_own_fields(change, problem):
    assert problems_of(group_table()) == []
    (found,) = problems_of(group_table(change))
    assert problem in found


def test_a_later_generation_refuses_the_group_list_by_name(lab):
    assert problems_of(group_table(), BY_NAME["A5"]) == ["A5 does not take the older layout group_list; it takes 2.0"]
    host = probe(lab("A2", cards=[0, 1], addressed=True))
    assert job_mismatches(group_table(), [host]) == ["n01: A2 does not take the older layout group_list"]


@pytest.mark.parametrize(("key", "owner"), [("server_group_list", "MindIE"), ("prefill_device_list", "vLLM")])
def test_a_table_of_another_program_is_named(key, owner):
    (problem,) = problems_of({"version": "1.2", "status": "completed", key: []})
    assert problem.startswith(f"{key} belongs to {owner}")


def test_the_first_generation_takes_a_group_list_with_its_own_addresses(lab):
    host = probe(lab("910A", cards=[0, 1], addressed=True))
    assert problems_of(group_table(), BY_NAME["910A"]) + job_mismatches(group_table(), [host]) == []
    group = {
        **GROUP,
        "instance_list": [
            {**INSTANCES[0], "devices": [INSTANCES[0]["devices"][0], {"device_id": "1", "device_ip": "10.9.9.9"}]}
        ],
        "instance_count": "1",
    }
    assert job_mismatches({**group_table(), "group_list": [group]}, [host]) == [
        "n01: device 1 has device_ip 10.9.9.9, but its port has 10.20.1.11"
    ]


def test_an_inventory_of_2023_is_compared_and_never_applied(lab):
    host = probe(lab("A2", cards=[0, 1], addressed=True))
    old = {"action": "config", "mode": "SMP", "detectip": "10.20.0.1,10.20.1.1", "netmask": "255.255.255.0"}
    for variables, words in (
        ({**old, "ip": "10.20.0.11, 10.20.1.12"}, "port 1 address: 10.20.1.11, not 10.20.1.12"),
        ({**old, "ip": "10.20.0.11"}, "ip has 1 addresses, but the host has 2"),
        ({**old, "ip": "10.20.0.11\uff0c10.20.1.11"}, "plain commas"),
        ({**old, "device_ip": "10.20.0.11,10.20.1.11"}, "neither deviceip nor ip"),
        ({**old, "ip": "10.20.0.11,10.20.1.11"}, ""),
        ({**old, "ip": "10.9.9.9", "action": "view"}, ""),
        ({"ip": "10.0.0.1", "netmask": "255.255.255.0"}, ""),
    ):
        host.settings = settings_from({name: variables[name] for name in variable_names(Settings, variables)})
        report = build_report([host])
        assert findings(report) == ({"hccn-old-inventory": "warn"} if words else {}), variables
        assert words in evidence(report, "hccn-old-inventory")
        assert plan(host).changes == []


def test_one_address_of_2023_stands_for_eight():
    assert addresses({"ip": "10.0.0.1", "mode": "SMP"}, 8) == [
        f"10.0.{net}.{end}" for end in (1, 2) for net in range(4)
    ]
    assert addresses({"ip": "10.0.0.1", "mode": "AMP"}, 8) == [f"10.0.0.{end}" for end in range(1, 9)]
