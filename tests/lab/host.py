"""A folder host: `root/` is its file system, and `hardware/` the state behind its tools."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from . import chips, software, sysfs
from .products import PRODUCTS
from .standins import hardware, hccn_setters
from .tree import Tree


class LabHost(Tree):
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.name = self.folder.name
        self.hardware = self.folder / "hardware"
        super().__init__(self.folder / "root")

    @classmethod
    def build(cls, folder, **description):
        """`product` is a key of PRODUCTS, or absent for a host without NPUs."""
        host = cls(folder)
        host.hardware.mkdir(parents=True)
        digits = re.search(r"\d+$", host.name)
        description.setdefault("number", int(digits.group()) if digits else 1)
        (host.hardware / "description.json").write_text(json.dumps(description))
        host.write("/etc/hostname", host.name + "\n")
        host.write("/etc/lab", host.hardware)
        host.path("/run").mkdir()
        host.link("/var/run", "/run")
        if "product" in description:
            software.install_driver(host, host.hardware, PRODUCTS[description["product"]], description)
        software.install_runtimes(host, host.hardware, description.get("runtimes", {}))
        if "ucx" in description:
            software.install_ucx(host, **description["ucx"])
        if "lldp" in description:
            software.install_lldpd(host, description["lldp"])
        host.fit_hardware()
        if description.get("addressed"):
            host.address_ports()
        if description.get("rootinfo"):
            host.write("/etc/hccl_rootinfo.json", json.dumps(chips.rootinfo(host.name, host.state["chips"])))
        return host

    @property
    def description(self):
        return json.loads((self.hardware / "description.json").read_text())

    @property
    def state(self):
        return hardware.load(self.hardware)

    def fit_hardware(self):
        """Sound chips and HCAs with factory settings, as after a repair and before the boot."""
        description = self.description
        product = PRODUCTS.get(description.get("product"))
        state = {
            "root": str(self.root),
            "generation": description.get("product"),
            "chips": chips.build_chips(description) if product else [],
            "driver_version": product.driver if product else "none",
            "has_mcu": bool(product and product.has_mcu),
            "dcmi_api": 2 if product and product.fabric == "ub" else 1,
            "dcmi_init": 0,
            "smi_failure": None,
            "smi_overview": None,
            "smi_remaps": True,
        }
        (self.hardware / "behaviour.json").unlink(missing_ok=True)
        self.lay_out(state)

    def lay_out(self, state):
        """Make sysfs and /dev show these chips."""
        for folder in ("/sys", "/dev"):
            shutil.rmtree(self.path(folder), ignore_errors=True)
        self.path("/dev").mkdir()
        sysfs.lay_board(self)
        sysfs.lay_npus(self, state["chips"])
        sysfs.lay_hcas(self, sysfs.hca_descriptions(self.description))
        product = PRODUCTS.get(state["generation"])
        for name in product.shared_nodes if product else ():
            self.node(f"/dev/{name}")
        for chip in state["chips"]:
            self.node(f"/dev/davinci{chip['logic' if chip['ub'] else 'physical']}")
            if chip["ub"]:
                self.node(f"/dev/uburma/udma{chip['physical']}")
                self.node("/dev/ummu/tid")
        hardware.save(self.hardware, state)

    @contextmanager
    def changing(self):
        state = self.state
        yield state
        hardware.save(self.hardware, state)

    @contextmanager
    def changing_chip(self, physical_id):
        with self.changing() as state:
            yield next(chip for chip in state["chips"] if chip["physical"] == physical_id)

    def ports(self):
        return {chip["physical"]: chip["port"] for chip in self.state["chips"] if chip["port"]}

    def hccn_tool(self, *commands):
        """What an administrator would type, without a process for each command."""
        with self.changing() as state:
            for command in commands:
                (status, _, error), port = hccn_setters.execute(state, command)
                assert status == 0, f"hccn_tool {command}: {error}"
                if port and (port.added or port.dropped):
                    hccn_setters.rewrite_conf(state, port.dropped, port.added)

    def address_ports(self):
        """Port N gets 10.20.N.X/24, where X is ten above the host's number."""
        last = 10 + self.description["number"]
        self.hccn_tool(
            *(f"-i {port} -ip -s address 10.20.{port}.{last} netmask 255.255.255.0" for port in self.ports())
        )

    def power_off(self):
        with self.changing() as state:
            installed = state.pop("next_boot", {})
            state["driver_version"] = installed.get("driver", state["driver_version"])
            for chip in state["chips"]:
                chip.update(pids=[], firmware=installed.get("firmware", chip["firmware"]))
                if chip["port"]:
                    chip["port"].update(hccn_setters.FACTORY)

    def boot(self):
        if self.path("/etc/hccn.conf").is_file():
            self.hccn_tool(*(f"-i {port} -cfg recovery" for port in self.ports()))

    def repair(self):
        self.fit_hardware()
        self.boot()

    def misbehave(self, match, action, after=0, times=-1, **details):
        """Calls whose command line matches are slow, hang, are busy, print something else, or kill their caller."""
        rule = {"match": match, "action": action, "after": after, "times": times, **details}
        self._set_rules([*hardware.rules(self.hardware), rule])

    def behave(self):
        self._set_rules([])

    def _set_rules(self, rules):
        hardware.replace(self.hardware, "behaviour.json", json.dumps(rules))
        hardware.save(self.hardware, self.state)

    def launches(self):
        """The command lines since the last call."""
        log = self.hardware / "launches"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def events(self):
        """Each installation and reboot, after its time."""
        log = self.hardware / "events"
        rows = (line.split(" ", 1) for line in log.read_text().splitlines()) if log.exists() else ()
        return [(float(when), text) for when, text in rows]

    def history(self):
        return [text.partition(" --")[0] for _, text in self.events()]

    def versions(self):
        return self.state["driver_version"], *{chip["firmware"] for chip in self.state["chips"]}
