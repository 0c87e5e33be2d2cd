import hashlib
import ipaddress
import random

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._adopt.adoption import adopt
from plugins.plugin_utils._adopt.source import FLEET, EarlierSource
from plugins.plugin_utils._fleet.folding import inventory_ranges
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._hccn.declaration import merged_ports
from tests.adoption import Adopted, said, twin, variables_in
from tests.lab import container_stack, faults
from tests.lab.fleet import Fleet
from tests.lab.host import LabHost
from tests.sequence import LabSequence
from tests.support import PROJECT, probe, settings_from, write_cdi

A2 = {"product": "A2", "cards": [0, 1], "hcas": 2, "addressed": True}
STORED = PROJECT / "tests/stored/adopted-format-1.yml"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("adopt") / "n00", **A2))


def fleet(model, count, first=1):
    return [twin(model, f"n{number:02}", number) for number in range(first, first + count)]


def at(number):
    return ipaddress.ip_address("10.0.0.0") + number


def digest(number):
    return "".join(filter(str.isalpha, hashlib.sha256(bytes(number)).hexdigest()))


def on_rails(n, key):
    return f"{at((key << 16) + 10 + n)}/16"


# A host's name and a port's address, by the host's place in the fleet.
LAYOUTS = {
    "numbers with gaps": (lambda n: f"n{3 * n + n % 2}", lambda n, key: on_rails(3 * n + n % 2, key)),
    "from 1001": (lambda n: f"n{1001 + n}", lambda n, key: f"{at(2 + 8 * n + key)}/12"),
    "racks in the name": (lambda n: f"r{n // 32:03}-n{n % 32:02}", on_rails),
    "racks in the domain": (lambda n: f"n{n % 16}.rack{n // 16}.dc2.example.com", on_rails),
    "a subnet for each rack": (
        lambda n: f"r{n // 32}n{n % 32}",
        lambda n, key: f"10.{key}.{n // 32}.{10 + n % 32}/24",
    ),
    "racks that the names hide": (lambda n: f"n{n + 1:04}", lambda n, key: f"10.{n // 32}.{key}.{10 + n % 32}/24"),
    "addresses as names": (lambda n: f"192.0.{n // 200}.{11 + n % 200}", on_rails),
    "names without a pattern": (digest, on_rails),
}


def uniform(model, layout, count):
    name_of, address_of = LAYOUTS[layout]
    hosts = [twin(model, name_of(n), n, lambda key, n=n: address_of(n, key), gateway=1) for n in range(count)]
    places = {host.name: {"ansible_host": str(at(n + 5))} for n, host in enumerate(hosts)}
    return hosts, {"placed": {"hosts": places}} if name_of is digest else {}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_uniform_fleet_needs_no_list_of_hosts(tmp_path, model, layout):
    adopted = Adopted(tmp_path, *uniform(model, layout, 210 if "addresses" in layout else 100))
    assert (adopted.changes(), adopted.remarks, list(adopted.groups["all"])) == ({}, [], ["vars"]), adopted.text
    assert (list(adopted.groups), len(adopted.text.splitlines()) < 30) == (["all"], True)
    assert all(host.settings["hccn_rails"] for host in adopted.hosts)


def test_4096_hosts_need_under_100_lines(tmp_path, model):
    hosts, _ = uniform(model, "racks that the names hide", 4096)
    (tmp_path / FLEET).write_text(text := adopt(hosts, (), ()).files[FLEET])
    assert len(text.splitlines()) < 100
    ports = merged_ports("n4096", settings_from(variables_in("n4096,", tmp_path / FLEET)["n4096"]), [1])
    assert [(port["address"], port["gateway"]) for port in ports] == [("10.127.1.41/24", "10.127.1.1")]


def test_only_a_host_that_no_rule_fits_is_listed(tmp_path, model):
    other = twin(model, "n09", 9, lambda key: f"10.20.{key}.{200 - 70 * key}/24")
    adopted = Adopted(tmp_path, [*fleet(model, 5), twin(model, "spare", 40), other])
    assert (adopted.changes(), adopted.news(), adopted.remarks) == ({}, set(), [])
    assert adopted.groups["all"]["hosts"] == {"spare": {"hccn_host_index": 40}}
    assert list(adopted.groups["adopted_by_host"]["hosts"]) == ["n09"]


def test_without_a_rule_each_host_keeps_its_index_and_a_new_one_gets_none(tmp_path, model):
    adopted = Adopted(tmp_path, [twin(model, digest(n), number) for n, number in enumerate((7, 3, 20, 4))])
    assert [host.settings["hccn_host_index"] for host in adopted.hosts] == [4, 0, 17, 1]
    assert adopted.changes() == {}
    with pytest.raises(Refusal, match="needs hccn_host_index"):
        merged_ports("n02", settings_from(adopted.groups["all"]["vars"]), None)


def test_two_plans_of_addresses_are_two_groups(tmp_path, model):
    others = [twin(model, f"n{n}", n, lambda key, n=n: f"10.30.0.{2 * n + key}/24", 1) for n in range(20, 24)]
    adopted = Adopted(tmp_path, [*fleet(model, 6), *others])
    assert (adopted.changes(), adopted.remarks) == ({}, [])
    assert list(adopted.groups["adopted_rails"]["hosts"]) == ["n[20:23]"]


FAULTS = {
    "chip_off_bus": (1, "npu-count"),
    "chip_off_driver": (0, "npu-count"),
    "no_driver": (True, "npu-expected"),
    "driver": ("23.0.7", "npu-expected"),
    "old_firmware": (1, "npu-expected"),
    "hccn_tool": ("-i 0 -ip -s address 10.20.0.99 netmask 255.255.255.0", "hccn-drift"),
    "hca_down": ("mlx5_1", "rdma-port-down"),
    "missing": ("/sys/class/infiniband/mlx5_1", "rdma-missing"),
    "swapped_cables": ([0, 1], "cable-peers"),
    "link_down": ([1], "link-down"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_exception_and_never_the_standard(tmp_path, model, lab, fault):
    value, rule = FAULTS[fault]
    # As the first host, since a tie goes to that one.
    adopted = Adopted(tmp_path, [probe(lab(planted={fault: value}, **A2)), *fleet(model, 3, first=2)])
    assert set(adopted.named("EXCEPTION")) == {"n01"}
    assert [line for line in adopted.remarks if f" {rule}: " in line and line[:150] in adopted.text]
    assert ("n01", rule) in {found[:2] for found in said(adopted.hosts)}
    assert {name for name, *_ in adopted.news()} | set(adopted.changes()) <= {"n01"}
    assert adopted.hosts[0].expected == adopted.hosts[1].expected


def readdressed(model, number, addresses):
    return twin(model, f"n{number:02}", number, lambda key: addresses.get(key, f"10.20.{key}.{10 + number}/24"))


@pytest.mark.parametrize(
    "addresses",
    [{0: None}, {0: None, 1: None}, {1: "10.20.1.13/24"}, {1: "10.20.1.11/16"}, {0: "10.9.0.11/24", 1: "10.9.1.11/24"}],
)
def test_a_wrong_address_gets_that_of_the_pattern(tmp_path, model, addresses):
    adopted = Adopted(tmp_path, [readdressed(model, 1, addresses), *fleet(model, 4, first=2)])
    assert (list(adopted.changes()), adopted.news() >= {("n01", "hccn-drift", "fail")}) == (["n01"], True)
    assert "n01" in adopted.named("EXCEPTION")


@pytest.mark.parametrize("seed", range(30))
def test_no_host_is_declared_an_address_that_another_holds(tmp_path, model, seed):
    draw = random.Random(seed)

    def wrong(key):
        return draw.choice([None, f"10.20.{key}.{draw.randrange(11, 19)}/24", f"10.20.{key}.99/24"])

    count = draw.randrange(2, 8)
    changes = ({key: wrong(key) for key in range(2) if draw.random() < 0.25} for _ in range(count))
    hosts = [readdressed(model, number, own) for number, own in enumerate(changes, 1)]
    adopted = Adopted(tmp_path, hosts)
    live = {host.name: {port["address"] for port in host.ports.values()} for host in hosts}
    for host in adopted.hosts:
        declared = {port["address"].partition("/")[0] for port in merged_ports(host.name, host.settings, [0, 1])}
        assert (declared - live[host.name]).isdisjoint(set().union(*live.values()))
    assert set(adopted.changes()) <= set(adopted.named("EXCEPTION"))


def test_a_half_read_host_and_one_with_a_harmless_flaw_get_no_addresses(tmp_path, model, lab):
    half, hosts = lab(name="n09", **A2), fleet(model, 4)
    half.misbehave("-i 1 -ip", "print", stdout="Command execute failed!\n", status=1)
    hosts[0].npu["hccn_conf"]["text"] += "mtu_0=1500\n"
    adopted = Adopted(tmp_path, [*hosts, probe(half)])
    assert [bool(host.settings["hccn_rails"]) for host in adopted.hosts] == [False, True, True, True, False]
    assert (set(adopted.named("EXCEPTION")), adopted.news()) == ({"n01", "n09"}, set())


def test_a_second_family_and_a_netdetect_of_one_host_stay_as_they_are(tmp_path, model):
    hosts = fleet(model, 4)
    for number, host in enumerate(hosts):
        host.ports[0].update(netdetect="10.20.0.11" if number else "10.20.0.12")
        for key, port in host.ports.items():
            port.update(ipv6_address=f"fd00:{key + 1}::{number**3 + 1}", ipv6_prefix_length=64)
            host.npu["hccn_conf"]["text"] += f"IPv6address_{key}={port['ipv6_address']}\nIPv6netmask_{key}=64\n"
    adopted = Adopted(tmp_path, hosts)
    assert (adopted.changes(), adopted.news(), list(adopted.groups)) == ({}, set(), ["all"])
    assert len(adopted.groups["all"]["vars"]["hccn_rails"]) == 2


def test_the_sites_own_indexes_number_the_rails(tmp_path, model):
    hosts = [twin(model, digest(n), n) for n in (9, 2, 5)]
    site = {"numbered": {"hosts": {digest(n): {"hccn_host_index": n} for n in (9, 2, 5)}}}
    adopted = Adopted(tmp_path, hosts, site)
    assert (adopted.changes(), list(adopted.groups["all"])) == ({}, ["vars"])
    assert adopted.hosts[0].settings["hccn_rails"][0]["offset"] == 10


def with_driver(hosts, version):
    for host in hosts:
        host.npu["driver_version"] = version
    return hosts


def with_chips(model, count, hosts):
    for host in hosts:
        chip = {**host.npu["devices"][0], "port": None}
        host.npu["devices"] = [{**chip, "physical_id": key} for key in range(count)]
        host.npu["hccn_conf"]["text"] = ""
    return hosts


@pytest.mark.parametrize(
    ("old", "new", "declared", "asks"),
    [(1, 2, "nnn", False), (2, 4, "nnnnnn", False), (3, 4, "ooonnnn", True), (1, 1, "--", True), (2, 2, "----", True)],
)
def test_drivers_of_a_minority_a_batch_and_a_tie(tmp_path, model, old, new, declared, asks):
    hosts = [*with_driver(fleet(model, old), "old"), *with_driver(fleet(model, new, first=10), "new")]
    adopted = Adopted(tmp_path, hosts)
    assert "".join((host.expected["driver_version"] or "-")[0] for host in adopted.hosts) == declared
    assert bool(adopted.named("DECIDE")) == asks


@pytest.mark.parametrize(
    ("counts", "declared"),
    [
        ((4, 8), [8, 8]),
        ((7, 7, 7, 8), [8] * 4),
        ((7, 7), [None] * 2),
        ((4, 4, 8), [4, 4, 8]),
        ((4, 4, 4, 7, 8, 8, 8), [4, 4, 4, 8, 8, 8, 8]),
    ],
)
def test_the_number_of_chips_is_never_the_worse_guess(tmp_path, model, counts, declared):
    hosts = [with_chips(model, count, fleet(model, 1, first=n))[0] for n, count in enumerate(counts)]
    assert [host.expected["npu_count"] for host in Adopted(tmp_path, hosts).hosts] == declared


def test_a_lone_host_does_not_bless_its_lost_chip(tmp_path, lab):
    adopted = Adopted(tmp_path, [probe(lab("A2", cards=[0, 1], planted={"chip_off_driver": 1}))])
    assert (adopted.hosts[0].expected["npu_count"], adopted.named("DECIDE")) == (2, ["n01"])


def test_an_hca_that_is_down_on_most_hosts_is_still_expected(tmp_path, model):
    hosts = fleet(model, 4)
    for host in hosts[:3]:
        host.hcas["mlx5_1"]["ports"][0].update(state="DOWN", physical_state="Polling")
    assert [host.expected["hcas"] for host in Adopted(tmp_path, hosts).hosts] == [["mlx5_0", "mlx5_1"]] * 4


def test_two_hosts_that_are_cabled_in_two_ways_get_no_rows(tmp_path, model):
    hosts = fleet(model, 2)
    one, other = hosts[0].ports.values()
    one["lldp"], other["lldp"] = other["lldp"], one["lldp"]
    adopted = Adopted(tmp_path, hosts)
    assert (adopted.cables, "cabled in different ways" in adopted.text) == (None, True)


def test_hosts_that_were_not_read_get_no_address_and_those_outside_get_nothing(tmp_path, model, lab):
    hosts = [*fleet(model, 6), Host("n07", failure="unreachable: Broken pipe"), probe(lab(name="head"))]
    adopted = Adopted(tmp_path, hosts, outside=["web1"])
    unread, head, outside = (adopted.variables[name] for name in ("n07", "head", "web1"))
    assert (unread["npufleet_expect"]["npu_count"], unread["hccn_rails"]) == (2, [])
    assert (head["npufleet_expect"], outside["npufleet_expect"], outside["hccn_rails"]) == (
        {"generation": "none"},
        {},
        [],
    )
    assert (adopted.named("EXCEPTION"), adopted.news()) == (["n07"], set())
    assert "Broken pipe" not in adopted.text + adopted.cables


def test_the_sites_own_values_and_groups_stay_in_either_order(tmp_path, model):
    own = {"npufleet_expect": {"npu_count": 2}, "deviceip": "10.20.0.11,10.20.1.11", "netmask": "255.255.255.0"}
    rails = [{"subnet": "10.20.0.0/24"}, {"subnet": "10.20.1.0/24"}]
    site = {
        "a": {"hosts": {"n01": {}}, "vars": own},
        "adopted_undeclared": {"hosts": {"n02": {}}, "vars": {"hccn_rails": rails}},
    }
    adopted = Adopted(tmp_path, fleet(model, 8), site)
    assert (adopted.changes(), adopted.news(), adopted.named("KEPT")) == ({}, set(), ["n01", "n[01-02]"])
    assert "add by hand: generation: A2, chip: 910B3, driver_version" in adopted.text
    assert "adopted_undeclared" not in adopted.groups
    for variables in (adopted.variables, variables_in(adopted.source, adopted.site)):
        assert (variables["n01"]["npufleet_expect"], variables["n01"]["hccn_rails"]) == ({"npu_count": 2}, [])
        assert variables["n02"]["hccn_rails"] == rails


@pytest.mark.parametrize("way", ["cdi", "vendor", "neither"])
def test_a_spec_is_asked_only_of_a_fleet_that_uses_it(tmp_path, lab, way):
    host = lab(**{**A2, "cards": [0]}, runtimes={"dockerd": "28.3.0" if way == "cdi" else "24.0.9"})
    if way == "vendor":
        runtime = "/usr/local/Ascend/Ascend-Docker-Runtime/ascend-docker-runtime"
        host.write(runtime, "", 0o755)
        settings = f'{{"default-runtime": "ascend", "runtimes": {{"ascend": {{"path": "{runtime}"}}}}}}'
        host.write("/etc/docker/daemon.json", settings)
    bare = probe(host)
    if way == "cdi":
        write_cdi(host)
    adopted = Adopted(tmp_path, [twin(bare, "n09", 9), *fleet(probe(host), 3)])
    declared = adopted.groups["all"]["vars"]
    wanted = {"cdi": ("present", True), "vendor": ("absent", True), "neither": ("absent", None)}
    assert (declared.get("cdi_state"), declared["npufleet_expect"].get("containers")) == wanted[way]
    assert adopted.news() == ({("n09", "cdi-missing", "fail")} if way == "cdi" else set())


def test_each_group_says_how_its_own_npus_reach_jobs(tmp_path, lab):
    host = lab(**{**A2, "cards": [0]}, runtimes={"dockerd": "28.3.0"})
    by_hand = fleet(probe(host), 4)
    container_stack.install_vendor_runtime(host, "docker")
    adopted = Adopted(tmp_path, [*by_hand, *fleet(probe(host), 3, first=5)])
    assert "through their device nodes.\nall:" in adopted.text
    assert "through ascend-docker-runtime.\nadopted_a2_910b3:" in adopted.text
    assert "containers differs (false on 4; true on 3)" in adopted.text
    assert [adopted.variables[name].get("cdi_state") for name in ("n01", "n05")] == [None, "absent"]


def test_a_head_node_is_asked_about_once_and_then_gets_no_warning(tmp_path, model):
    head = probe(LabHost.build(tmp_path / "head"))
    adopted = Adopted(tmp_path / "mixed", [*fleet(model, 3), head])
    assert adopted.named("DECIDE") == ["head"]
    assert said(adopted.before) - said(adopted.hosts) == {("head", "no-hardware", "warn")}
    assert said(Adopted(tmp_path / "alone", [head]).hosts) == {("head", "no-hardware", "fail")}


@pytest.mark.parametrize(("moved", "named"), [((1,), ["n01", "n02"]), (range(8), [])])
def test_a_stray_address_on_one_of_two_hosts_is_no_standard(tmp_path, lab, moved, named):
    model = probe(lab("A2", addressed=True))
    other = twin(model, "n02", 2, lambda key: f"10.{99 if key in moved else 20}.{key}.12/24")
    adopted = Adopted(tmp_path, [twin(model, "n01", 1), other])
    assert adopted.named("EXCEPTION") == named
    assert sorted(name for name, rule, __ in said(adopted.hosts) if rule == "peer-subnet") == named
    assert ("hccn_ports" in adopted.variables["n02"]) == (not named)


@pytest.mark.parametrize(
    "text", ["{{ 6 * 7 }}", "1\nall: {vars: {x: 1}}", "1\x85x: 1", "1\u2028x: 1", "*a #", "\x1b[2J"]
)
def test_text_from_hosts_stays_text(tmp_path, model, text):
    hosts = with_driver(fleet(model, 4), text)
    hosts[0].npu["driver_version"] = f"other {text}"
    for host in hosts:
        host.rdma["devices"][0]["name"] = host.npu["devices"][0]["name"] = text
    hosts[1].ports[0]["lldp"]["system"] = text
    hosts[2].npu["devices"][1]["firmware_version"] = text
    adopted = Adopted(tmp_path, [*hosts, Host("n09", failure=text)])
    expected = adopted.groups["all"]["vars"]["npufleet_expect"]
    assert (set(expected), "x" in adopted.groups) == (
        {"generation", "npu_count", "firmware_version", "device_fabric"},
        False,
    )
    assert all(map(str.isprintable, [*adopted.text.split("\n"), *adopted.remarks]))


@pytest.mark.parametrize("seed", range(5))
def test_ansible_unfolds_the_ranges_to_the_same_names(tmp_path, seed):
    draw, forms = random.Random(seed), ("n{}", "m{:03}", "r{0}n{0}.dc1.example", "10.0.0.{}", "fd00::{}", "{}x")
    names = {form.format(n) for form in forms for n in range(120) if draw.random() < 0.8}
    names |= {f"k{n:03}" for n in range(99, 1001)}
    (tmp_path / "hosts").write_text("\n".join(inventory_ranges(names)))
    assert (set(variables_in(tmp_path / "hosts")), len(inventory_ranges(names)) < len(names)) == (names, True)


@pytest.mark.parametrize(
    ("rail", "rule", "cause"),
    [
        ({"step": 0}, None, "less than the rail's number of ports"),
        ({"prefix_length": 8}, None, "does not split"),
        ({"prefix_length": 24, "gateway": "first"}, None, r"hccn_rails\[0\].gateway"),
        ({}, {"block_size": 4}, "needs weights"),
        ({}, {"weights": [32, 1]}, "gives none for n01"),
    ],
)
def test_a_wrong_rail_or_rule_is_refused(rail, rule, cause):
    given = settings_from({"hccn_rails": [{"subnet": "10.0.0.0/16", **rail}], "hccn_index_rule": rule})
    with pytest.raises(Refusal, match=cause):
        merged_ports("n01", given, None)


def test_a_rail_without_the_later_keys_keeps_its_digest():
    (rail,) = settings_from({"hccn_rails": [{"subnet": "10.0.0.0/16"}]})["hccn_rails"]
    assert set(rail) == {"subnet", "gateway", "netdetect", "physical_ids", "offset"}


def test_a_source_of_format_1_gives_the_same_addresses_and_is_known_as_ours():
    variables = variables_in("r2n3,", STORED)["r2n3"]
    assert merged_ports("r2n3", settings_from(variables), [1])[0]["address"] == "10.1.2.13/24"
    blanks = EarlierSource(["r2n3,", str(STORED)]).blanks("r2n3", {**variables, "cdi_state": "absent"})
    assert set(blanks) == {"npufleet_expect", "hccn_rails", "hccn_index_rule"}


def test_no_later_run_replaces_the_files(tmp_path):
    one = {"product": "A2", "cards": [0], "addressed": True}
    lab = Fleet.build(tmp_path, {"hosts": {"n01": one, "n02": one}, "groups": {"all": {"probe_health": False}}})
    run, reports = LabSequence(lab), tmp_path / "npufleet-report"

    def again(**options):
        assert run.playbook("adopt", **options) == {}
        files = {str(path.relative_to(reports)): path.read_text() for path in reports.rglob("*.*") if path.is_file()}
        return run.result("__export")["changed"], files

    run.off = {"n01", "n02"}
    assert "nothing was written" in run.playbook("adopt")["n01"]
    run.off = set()
    assert again(check=True) == (True, {})
    _, first = again()
    assert sorted(first) == ["adopted/cabling.yml", "adopted/fleet.yml", "adopted/host_vars/cables.csv"]
    assert again() == (False, first)

    source = reports / "adopted/fleet.yml"
    source.write_text(first["adopted/fleet.yml"].replace("npu_count: 1", "npu_count: 8"))
    _, files = again()
    assert ("npu_count: 8" in source.read_text(), files["adopted.new/fleet.yml"]) == (True, first["adopted/fleet.yml"])
    assert "    -      npu_count: 8\n    +      npu_count: 1\n" in run.output()
    source.write_text(first["adopted/fleet.yml"])
    assert again() == (True, first)

    faults.plant(lab["n01"], {"driver": "23.0.7"})
    _, files = again(limit="n01")
    assert (files.items() > first.items(), "23.0.7" in files["partial/adopted/fleet.yml"]) == (True, True)
