"""Adopts hosts, and gives them the written variables through Ansible's own inventory code."""

import ipaddress
import json

import yaml
from ansible.inventory.helpers import get_group_vars
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader

from plugins.plugin_utils._adopt.adoption import adopt
from plugins.plugin_utils._adopt.source import CABLES, FLEET
from plugins.plugin_utils._fleet.host import Host, plain
from plugins.plugin_utils._hccn.fleet import check_plan
from plugins.plugin_utils._hccn.plan import plan
from plugins.plugin_utils._report.inputs import add_cabling
from tests.support import build_report, settings_from


def variables_in(*sources):
    inventory = InventoryManager(DataLoader(), list(map(str, sources)))
    return {name: plain({**get_group_vars(it.get_groups()), **it.vars}) for name, it in inventory.hosts.items()}


def said(hosts):
    found = build_report(hosts)["findings"]
    return {(name, it["rule"], it["severity"]) for it in found for name in it["hosts"]}


class Adopted:
    """`site` is the site's inventory, without the list of its hosts."""

    def __init__(self, folder, hosts, site=None, outside=()):
        folder.mkdir(exist_ok=True)
        names = {**{host.name: {} for host in hosts}, **dict.fromkeys(outside)}
        self.site, self.source = folder / "site.yml", folder / FLEET
        self.site.write_text(json.dumps({"everyone": {"hosts": names}, **(site or {})}))
        self.before = self._given(hosts, variables_in(self.site))
        found = adopt(self.before, outside, ["all", "everyone", *(site or ())])
        self.text, self.cables, self.remarks = found.files[FLEET], found.files.get(CABLES), found.remarks
        self.source.write_text(self.text)
        self.variables = variables_in(self.site, self.source)
        assert self.variables.keys() == names.keys()
        more = {"gate_cabling_plan": str(folder / "cables.csv")} if self.cables else {}
        (folder / "cables.csv").write_text(self.cables or "")
        self.hosts = self._given(hosts, self.variables, **more)
        assert add_cabling(self.hosts, list(names)) == []

    @staticmethod
    def _given(hosts, variables, **more):
        settings = (settings_from({"probe_health": False, **more, **variables[host.name]}) for host in hosts)
        return [Host.from_record(host.name, host.record(), own) for host, own in zip(hosts, settings, strict=True)]

    @property
    def groups(self):
        return yaml.safe_load(self.text)

    def named(self, word):
        return [line.split()[1].rstrip(":") for line in self.remarks if line.startswith(word)]

    def changes(self):
        """What converge would set, by host."""
        read = [host for host in self.hosts if not host.failure]
        assert check_plan(read, {})[0] == []
        found = {host.name: [change.evidence for change in plan(host).changes] for host in read if host.ports}
        return {name: lines for name, lines in found.items() if lines}

    def news(self):
        return said(self.hosts) - said(self.before)


def twin(model, name, number, address_of=None, gateway=None):
    """Another host with the model's facts. `address_of` gives a port's address with its prefix, or None."""
    host = Host.from_record(name, plain(model.record()), model.settings)
    host.system["hostname"] = name
    lines = []
    for key, port in host.ports.items():
        port["lldp"].update(system=f"leaf-{number // 32 * 16 + key}", port=f"400GE1/0/{number % 32}")
        address = address_of(key) if address_of else f"10.20.{key}.{10 + number}/24"
        own = address and ipaddress.ip_interface(address)
        port.update(address=own and str(own.ip), netmask=own and str(own.netmask))
        port["gateway"] = str(own.network[gateway]) if own and gateway else None
        lines += [
            f"{setting}_{key}={port[setting]}\n" for setting in ("address", "netmask", "gateway") if port[setting]
        ]
    host.npu["hccn_conf"]["text"] = "".join(lines)
    for hca in host.hcas.values():
        hca["node_guid"] = f"{name}-{hca['name']}"
        for gid in (gid for port in hca["ports"] for gid in (*port["gids"], port["best_gid"]) if gid):
            gid["address"] = str(ipaddress.ip_address(gid["address"]) + number)
    return Host.from_record(name, host.record(), model.settings)
