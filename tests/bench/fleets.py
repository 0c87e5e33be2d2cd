"""The fleets that are measured. All are converged, and declare their rails, HCAs and expected hardware."""

import json
import random
import re
from pathlib import Path

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._hccn.declaration import declare
from plugins.plugin_utils._topology.settings import HostTopology
from plugins.plugin_utils._transport import diversity
from tests import support
from tests.lab import ordinary
from tests.lab.fleet import Fleet
from tests.lab.products import PRODUCTS

_HOSTS_PER_RACK, _HOSTS_PER_POD = 16, 48
_FIRST_ADDRESS = 10


def names(count):
    return [f"n{number:05}" for number in range(1, count + 1)]


def variables(product):
    chips = PRODUCTS[product].cards * PRODUCTS[product].chips_per_card
    rails = [
        {"subnet": f"10.{20 + rail}.0.0/16", "gateway": f"10.{20 + rail}.0.1", "offset": _FIRST_ADDRESS}
        for rail in range(chips)
    ]
    return {
        "npufleet_expect": {"generation": product, "npu_count": chips, "device_fabric": True},
        "hccn_rails": rails,
        "transport_devices": ["mlx5_0", "mlx5_1"],
    }


def _address_end(number):
    return "{}.{}".format(*divmod(_FIRST_ADDRESS + number, 256))


def _description(product, number):
    # The lab numbers an HCA's address within a /24.
    own = {"product": product, "number": number % 200, "rack": f"r{number // _HOSTS_PER_RACK}-", "hcas": 2}
    return {**own, **({"super_pod": 0} if product == "A3" else {})}


def _converge(lab_host, product, number):
    """Within this process, since the playbook would take longer than what is measured."""
    given = variables(product)
    ordinary.install(lab_host)
    if product == "A3":
        support.configure_ports(lab_host, *declare(support.probe(lab_host, **given)).ports)
    else:
        for port in lab_host.ports():
            lab_host.hccn_tool(
                f"-i {port} -ip -s address 10.{20 + port}.{_address_end(number)} netmask 255.255.0.0",
                f"-i {port} -gateway -s gateway 10.{20 + port}.0.1",
            )
    support.write_cdi(lab_host, **given)
    support.write_transport(lab_host, **given)
    lab_host.launches()


def live(folder, product, count):
    hosts = {name: _description(product, number) for number, name in enumerate(names(count), 1)}
    fleet = Fleet.build(folder, {"hosts": hosts, "groups": {"all": variables(product)}})
    for number, lab_host in enumerate(fleet, 1):
        _converge(lab_host, product, number)
    return fleet


def listed_only(folder, count, **given):
    """An inventory whose hosts are never contacted."""
    folder.mkdir(exist_ok=True)
    fleet = Fleet.build(folder, {"hosts": {}, "groups": {"all": given}})
    inventory = fleet.inventory.read_text()
    fleet.inventory.write_text(inventory.replace("hosts: {}", f"hosts: {{'n[00001:{count:05}]': }}", 1))
    return fleet


def _vary_readings(chip, draw):
    """No two real chips agree in these, so the controller cannot hold them once for all."""
    port = chip["port"]
    chip["clock"]["celsius"] += draw.randrange(8)
    chip["memory_used_mib"] += draw.randrange(100)
    for gauge in port["optics"]["gauges"]:
        gauge["values"] = [round(value * draw.uniform(0.98, 1.02), 4) for value in gauge["values"]]
    for name in ("roce_tx_all_pkt_num", "trans_total_bit", "cw_total_correct_bit"):
        port["counters"][name] += draw.randrange(10**7)
    shift, history = draw.randrange(10**4), port["link_history"]
    history.update(now=history["now"] - shift, first_up_at=history["first_up_at"] - shift)
    history["outages"] = [{key: time - shift for key, time in outage.items()} for outage in history["outages"]]


def copies(lab_host, count):
    """The first host's facts for each of `count`, with own addresses, cables, serials, readings, pod and hashes."""
    model = support.probe(lab_host, probe_health=True, **variables(lab_host.description["product"]))
    text, draw = json.dumps(model.record()), random.Random(0)

    def own_values(name):
        ports = ",".join(map(str, diversity.source_ports(name, 0, 4)))
        return name, f"={ports}", f"PATH_FACTOR={diversity.path_factor(name, 0, 1)}"

    for number, name in enumerate(names(count), 1):
        own = re.sub(rf"\b(10\.[23]\d)\.{_address_end(1)}\b", rf"\1.{_address_end(number)}", text)
        own = re.sub(r"\b(10\.10\d)\.0\.11\b", rf"\1.{_address_end(number)}", own)
        for before, after in zip(own_values(model.name), own_values(name), strict=True):
            own = own.replace(before, after)
        host = Host.from_record(name, json.loads(own), model.settings)
        pod, server = divmod(number - 1, _HOSTS_PER_POD)
        rack, slot = divmod(number - 1, _HOSTS_PER_RACK)
        for key, chip in host.chips.items():
            chip["port"]["lldp"].update(system=f"r{rack}-leaf-{key}", port=f"400GE1/0/{slot}")
            chip["serial"] = f"1023B{number:05}{chip['card_id']:02}"
            chip["port"]["optics"]["serial"] = f"OPT{number:08}{key:02}"
            chip["ecc"]["HBM"]["corrected"] = number * key
            chip["counters"]["hccs_retries"] = (number + key) % 1000
            _vary_readings(chip, draw)
            if chip["super_pod"]:
                sdid = server << 22 | chip["super_pod"]["sdid"] % (1 << 22)
                chip["super_pod"].update(id=pod, server_index=server, sdid=sdid)
        yield host


def as_if_probed(folder, hosts):
    """Gives each host what its own tasks would have stored. Returns the environment that a play needs for it."""
    (folder / "probed").mkdir()
    for host in hosts:
        stored = [{**host.record(), "settings": host.settings}, {"settings": support.settings_from({}, HostTopology)}]
        (folder / f"probed/{host.name}.json").write_text(json.dumps(stored))
    return {"ANSIBLE_CALLBACK_PLUGINS": Path(__file__).with_name("callbacks")}
