import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.filter.ranktable_problems import ranktable_problems
from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._ranktable.job_table import generate
from plugins.plugin_utils._ranktable.live import job_mismatches, strangers
from tests.support import ROOTINFO, npu_facts, probe


def _server(name, first_rank):
    devices = [
        {
            "device_id": str(key),
            "super_device_id": str(key),
            "device_ip": f"10.0.0.{first_rank + key + 1}",
            "rank_id": str(first_rank + key),
        }
        for key in (0, 1)
    ]
    return {"server_id": name, "device": devices}


def _rank(number):
    address = {"addr_type": "EID", "addr": f"{number:032x}", "ports": ["0/4"]}
    level = {"net_layer": 0, "net_instance_id": "n1", "net_type": "TOPO_FILE_DESC", "rank_addr_list": [address]}
    outer = {
        "net_layer": 3,
        "net_instance_id": "all",
        "net_type": "CLOS",
        "rank_addr_list": [{"addr_type": "IPV4", "addr": "10.0.0.1", "ports": ["d2h"]}],
    }
    return {"rank_id": number, "device_id": number, "local_id": number, "level_list": [level, outer]}


SERVERS = {"status": "completed", "server_count": "2", "server_list": [_server("a", 0), _server("b", 2)]}
PODS = [{"super_pod_id": pod, "server_list": [{"server_id": name}]} for pod, name in (("1", "a"), ("2", "b"))]
TABLES = {
    "1.0": {"version": "1.0", **SERVERS},
    "1.2": {"version": "1.2", **SERVERS, "super_pod_list": PODS},
    "2.0": {"version": "2.0", "rank_count": 2, "rank_list": [_rank(0), _rank(1)]},
}
ABSENT = object()


def changed(version, path, value):
    table = parent = copy.deepcopy(TABLES[version])
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        parent = parent[step]
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return table


@pytest.mark.parametrize("version", TABLES)
def test_a_good_table_passes_as_data_and_as_windows_saves_it(version):
    assert ranktable_problems(TABLES[version]) == []
    assert ranktable_problems("\ufeff" + json.dumps(TABLES[version], indent=2).replace("\n", "\r\n")) == []


DEVICE, ADDRESS = "server_list.1.device.0", "rank_list.1.level_list.0.rank_addr_list"


@pytest.mark.parametrize(
    ("version", "path", "value", "cause"),
    [
        ("1.0", "version", 1.0, "version is 1.0, not a string"),
        ("1.0", "version", "3.0", 'version is "3.0", not'),
        ("1.0", "status", "initializing", 'status is "initializing"'),
        ("1.0", "server_count", "3", "server_count is 3, but server_list has 2"),
        ("1.0", "server_list", [], "server_list has 0 entries"),
        ("1.0", "server_list.1.server_id", "a", "server_id is not unique"),
        ("1.0", "server_list.1.server_id", "x" * 65, "not 1 to 64 characters"),
        ("1.0", "server_list.1.host_ip", "node", "not an IP address"),
        ("1.0", f"{DEVICE}.device_id", 0, "server_list[1].device[0].device_id is 0, not a string"),
        ("1.0", f"{DEVICE}.device_id", "1", "device_id is not unique"),
        ("1.0", f"{DEVICE}.rank_id", "7", "lacks 2"),
        ("1.0", f"{DEVICE}.rank_id", "0", "not one unbroken block"),
        ("1.0", f"{DEVICE}.device_ip", "-.-.-.-", "not an IP address"),
        ("1.0", f"{DEVICE}.device_ip", "", "not an IP address"),
        ("1.0", f"{DEVICE}.device_ip", ABSENT, "device_ip is missing"),
        ("1.0", f"{DEVICE}.device_ip", "10.0.0.1", "device_ip is not unique"),
        ("1.0", f"{DEVICE}.device_ip", "fd00::1", "mixes IPv4 and IPv6"),
        ("1.0", f"{DEVICE}.device_port", "0", "outside 1 to 65535"),
        ("1.2", f"{DEVICE}.super_device_id", "1", "super_device_id in super pod 2 is not unique"),
        ("1.2", "super_pod_list", ABSENT, "super_pod_list is missing"),
        ("1.2", "super_pod_list.1", ABSENT, "does not cover b"),
        ("1.2", "super_pod_list.1.super_pod_id", "1", "super_pod_id is not unique"),
        ("1.2", "super_pod_list.1.server_list.0.server_id", "c", "'c' is not in server_list"),
        ("2.0", "rank_count", "2", "not an integer"),
        ("2.0", "rank_count", 3, "rank_list has 2"),
        ("2.0", "rank_list.1.rank_id", 0, "rank_id is not unique"),
        ("2.0", "rank_list.1.device_id", True, "not an integer"),
        ("2.0", "rank_list.1.local_id", 65, "outside 0 to 64"),
        ("2.0", "rank_list.1.local_id", 0, "local_id of layer 0 is not unique"),
        ("2.0", "rank_list.1.level_list.1.net_layer", 0, "layers must increase"),
        ("2.0", "rank_list.1.level_list.0.net_type", "CLOS", "which layer 0 needs"),
        ("2.0", ADDRESS, [], "has 0 addresses, other ranks of 'n1' 1"),
        ("2.0", f"{ADDRESS}.0.addr", "00:01", "not 32 hexadecimal digits"),
        ("2.0", f"{ADDRESS}.0.ports", ["4"], "not DIE/PORT or d2h"),
    ],
)
def test_names_the_field_that_is_wrong(version, path, value, cause):
    assert cause in "\n".join(ranktable_problems(changed(version, path, value)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "is empty"),
        ("[]", "a list"),
        ('{"version": "1.0",}', "line 1 column"),
        ("[" * 10**6, "not valid JSON"),
        ("{\0}\0", "UTF-16"),
    ],
    ids=range(5),
)
def test_text_that_is_no_table(text, cause):
    assert cause in ranktable_problems(text)[0]


def test_a_job_table_is_no_rootinfo_file():
    assert ranktable_problems(TABLES["2.0"], rootinfo=True) == ["topo_file_path is missing"]


def _paths(value, prefix=""):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield f"{prefix}{key}"
        yield from _paths(child, f"{prefix}{key}.")


@given(st.data(), st.sampled_from(["1.2", "2.0"]), st.sampled_from([None, 1.5, False, {}, [None], [[]]]))
def test_a_value_of_the_wrong_type_anywhere_is_a_problem_and_no_crash(data, version, value):
    assert ranktable_problems(changed(version, data.draw(st.sampled_from(list(_paths(TABLES[version])))), value))


def live_problems(table, *lab_hosts):
    return ranktable_problems(table, facts={host.name: npu_facts(host) for host in lab_hosts})


def test_a_subset_of_devices_is_matched_by_physical_id(lab):
    hosts = [lab("A2", name=name, cards=[0, 2, 3], addressed=True) for name in ("n01", "n02")]
    table = generate(list(map(probe, hosts)), {"n01": [2, 3], "n02": "3"})
    assert table == {
        "version": "1.0",
        "status": "completed",
        "server_count": "2",
        "server_list": [
            {
                "server_id": "n01",
                "device": [
                    {"device_id": "2", "device_ip": "10.20.2.11", "rank_id": "0"},
                    {"device_id": "3", "device_ip": "10.20.3.11", "rank_id": "1"},
                ],
            },
            {"server_id": "n02", "device": [{"device_id": "3", "device_ip": "10.20.3.12", "rank_id": "2"}]},
        ],
    }
    assert live_problems(table, *hosts) == []
    table["server_list"][0]["server_id"] = "known by its addresses"
    hosts[0].hccn_tool("-i 3 -ip -s address 10.20.3.99 netmask 255.255.255.0")
    assert live_problems(table, hosts[0]) == [
        "n01: device 3 has device_ip 10.20.3.11, but its port has 10.20.3.99",
        "server 'n02': no probed host has this name or its addresses",
    ]


def test_super_pods_give_version_1_2_with_each_pods_servers_together(lab):
    hosts = [
        lab("A3", name=name, cards=[0], addressed=True, super_pod=pod)
        for name, pod in (("n01", 7), ("n02", 8), ("n03", 7))
    ]
    table = generate(list(map(probe, hosts)))
    assert [server["server_id"] for server in table["server_list"]] == ["n01", "n03", "n02"]
    assert table["server_list"][1]["device"][1] == {
        "device_id": "1",
        "super_device_id": str(3 << 22 | 1 << 16 | 1),
        "device_ip": "10.20.1.13",
        "rank_id": "3",
    }
    assert (table["version"], live_problems(table, *hosts)) == ("1.2", [])

    table["server_list"][0]["device"][0]["super_device_id"] = "5"
    table["super_pod_list"][0]["server_list"] += table["super_pod_list"].pop()["server_list"]
    assert live_problems(table, *hosts) == [
        "n01: device 0 has super_device_id 5, but its chip has SDID 4194304",
        "super_pod_id 7 joins hosts that share no super pod: n01, n03 in 7; n02 in 8",
    ]


def test_one_server_needs_no_addresses_and_gets_no_placeholder(lab):
    table = generate([probe(lab("A3", cards=[0]))])
    assert (table["version"], table["server_list"][0]["device"][1]) == ("1.0", {"device_id": "1", "rank_id": "1"})


def test_version_2_merges_the_rootinfo_files(lab):
    hosts = [lab("A5", name=name, cards=[1, 5], rootinfo=True) for name in ("n01", "n02")]
    table = generate(list(map(probe, hosts)), [5])
    assert [
        (rank["rank_id"], rank["device_id"], rank["level_list"][0]["net_instance_id"]) for rank in table["rank_list"]
    ] == [(0, 5, "n01"), (1, 5, "n02")]
    assert live_problems(table, *hosts) == []
    hosts[1].write(ROOTINFO, hosts[1].read(ROOTINFO).replace('"n02"', '"n01"'))
    with pytest.raises(Refusal, match="local_id of layer 0 is not unique"):
        generate(list(map(probe, hosts)))


@pytest.mark.parametrize(
    ("first", "second", "options", "cause"),
    [
        ({"product": "A2", "addressed": True}, {"product": "A2"}, {}, "no address on n02 NPU 0"),
        ({"product": "A2"}, {"product": "A3"}, {}, "A2 on n01; A3 on n02"),
        ({"product": "A2"}, {"product": "A2"}, {"version": "1.2"}, "A2 takes version 1.0, not 1.2"),
        ({"product": "A2"}, {"product": "A2"}, {"devices": [4]}, "n01: no physical id 4"),
        ({"product": "A2"}, {"product": "A2"}, {"devices": {"n3": [0]}}, "n3, which is not a host of the job"),
        ({"product": "A2"}, {"product": "A2", "planted": {"chip_off_driver": 1}}, {}, "n02: not every NPU is known"),
        ({"product": "A3", "super_pod": 1}, {"product": "A3"}, {"version": "1.2"}, "n02: its NPUs report no super pod"),
        ({"product": "A5", "rootinfo": True}, {"product": "A5"}, {}, "n02: version 2.0 is merged .* absent"),
        ({"product": "A5", "planted": {"old_ranktable": 1}}, {"product": "A5"}, {}, "n01: .* version is 1.0"),
    ],
)
def test_refuses_a_missing_input(lab, first, second, options, cause):
    hosts = [
        probe(lab(name=name, cards=[0, 1], **description)) for name, description in (("n01", first), ("n02", second))
    ]
    with pytest.raises(Refusal, match=cause):
        generate(hosts, **options)


@pytest.mark.parametrize(
    ("kind", "other"), [({"product": "A2", "addressed": True}, "n02"), ({"product": "A5", "rootinfo": True}, "rank 1")]
)
def test_a_table_shows_its_fenced_chips_and_the_hosts_that_a_run_lacks(lab, kind, other):
    hosts = [probe(lab(**kind, name=name, cards=[0, 1])) for name in ("n01", "n02")]
    table = generate(hosts, [0])
    assert (strangers(table, hosts), strangers(table, [hosts[0], Host("n03", failure="off")])) == ([], [other])
    hosts[0].system["fences"], hosts[1].system["fences"] = [{"physical_id": 0}], [{"physical_id": 1}]
    assert job_mismatches(table, hosts) == ["n01: NPU 0 is fenced"]
    hosts[1].system["errors"] = [{"area": "fence", "what": "fences.json", "why": "damaged"}]
    assert job_mismatches(table, hosts)[1:] == ["n02: not compared in full: fences.json: damaged"]
