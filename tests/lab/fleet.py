"""Builds a fleet from its description, and runs playbooks on it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from hashlib import sha256
from pathlib import Path

import yaml

from . import faults
from .daemon import kill_with_children, stop_all
from .host import LabHost

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.executable).parent
CONFIG = Path(__file__).resolve().with_name("ansible.cfg")
# Holds an ansible-playbook that keeps what it has compiled and packed. It needs the Python of TOOLS.
CACHED = CONFIG.with_name("cached")


class Fleet:
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.inventory = self.folder / "inventory.yml"
        # A socket's path holds about 100 bytes, and the lab's own folder can be longer.
        self._sockets = Path(tempfile.gettempdir(), f"npufleet-ssh-{sha256(bytes(self.folder)).hexdigest()[:12]}")

    def __getitem__(self, name):
        return LabHost(self.folder / "hosts" / name)

    def __iter__(self):
        return (LabHost(folder) for folder in sorted((self.folder / "hosts").iterdir()))

    @classmethod
    def build(cls, folder, description):
        """`hosts` describes each host, with its `faults`, `vars` and `groups`. `groups` holds the groups' variables."""
        fleet = cls(folder)
        groups = {name: {"vars": values, "hosts": {}} for name, values in description.get("groups", {}).items()}
        everyone = groups.pop("all", {"vars": {}, "hosts": {}})
        for name, own in description["hosts"].items():
            hardware = {key: value for key, value in own.items() if key not in ("faults", "vars", "groups")}
            host = LabHost.build(fleet.folder / "hosts" / name, **hardware)
            faults.plant(host, own.get("faults", {}))
            everyone["hosts"][name] = {"npufleet_root": str(host.root), **own.get("vars", {})}
            for group in own.get("groups", ()):
                groups.setdefault(group, {"hosts": {}})["hosts"][name] = {}
        connection = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        everyone["vars"] = {**connection, **everyone["vars"]}
        fleet.inventory.write_text(yaml.safe_dump({"all": {**everyone, "children": groups}}, sort_keys=False))
        (fleet.folder / "description.json").write_text(json.dumps(description))
        collection = fleet.folder / "collections/ansible_collections/npufleet/ascend"
        collection.parent.mkdir(parents=True)
        collection.symlink_to(PROJECT)
        (fleet.folder / "ansible/remote").mkdir(parents=True)
        return fleet

    @property
    def cluster(self):
        from .cluster import Cluster

        return Cluster(self.folder / "kubernetes")

    @property
    def slurm(self):
        from .slurm import Slurm

        return Slurm(self["head"])

    def start_schedulers(self):
        """`kubernetes` has the RBAC roles to bind. `slurm` lists its nodes, and its controller is the host `head`."""
        description = json.loads((self.folder / "description.json").read_text())
        if "kubernetes" in description:
            self.cluster.start(description["hosts"], description["kubernetes"])
        if "slurm" in description:
            self.slurm.start(description["slurm"])

    def stop(self):
        for folder in (self.folder, *self.folder.glob("kubernetes"), *self.folder.glob("hosts/*/slurm")):
            stop_all(folder)
        for host in self:
            stop_all(host.folder)
        shutil.rmtree(self._sockets, ignore_errors=True)

    def set_variables(self, host, variables):
        (self.folder / "host_vars").mkdir(exist_ok=True)
        (self.folder / "host_vars" / f"{host}.yml").write_text(yaml.safe_dump(variables))

    def environment(self, **variables):
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))},
            "ANSIBLE_COLLECTIONS_PATH": f"{self.folder}/collections",
            "ANSIBLE_CONFIG": str(CONFIG),
            "ANSIBLE_HOME": str(self.folder / "ansible"),
            "ANSIBLE_REMOTE_TMP": str(self.folder / "ansible/remote"),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._sockets),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_INJECT_FACT_VARS": "false",
            "ANSIBLE_NOCOLOR": "true",
            "LC_ALL": "C.UTF-8",
            **variables,
        }

    def command(self, program, tools=TOOLS):
        """Returns what starts one of Ansible's programs. The oldest and the newest controller get no caches."""
        if program == "ansible-playbook" and tools == TOOLS:
            return [sys.executable, CACHED / program]
        return [Path(tools, program)]

    def run(self, program, *arguments, tools=TOOLS, **variables):
        return subprocess.run(
            [*self.command(program, tools), *map(str, arguments)],
            cwd=self.folder,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            check=False,
        )

    def play(self, playbook, *arguments, **options):
        """A playbook of the collection by its name, or a list of plays."""
        if isinstance(playbook, list):
            (self.folder / "play.yml").write_text(yaml.safe_dump(playbook, sort_keys=False))
        name = "play.yml" if isinstance(playbook, list) else f"npufleet.ascend.{playbook}"
        return self.run("ansible-playbook", "-i", self.inventory, name, *arguments, **options)

    def play_until(self, text, playbook, *arguments, **variables):
        """Kills the controller, as a power cut would, once it has printed a text. False if it ended first."""
        command = [*self.command("ansible-playbook"), "-i", self.inventory, f"npufleet.ascend.{playbook}", *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = self.environment(PYTHONUNBUFFERED="1", **variables)
        with (
            subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams) as process,
            (self.folder / "killed.log").open("a") as log,
        ):
            for line in process.stdout:
                log.write(line)
                if text in line:
                    kill_with_children(process.pid)
                    return True
        return False

    def saved(self, name):
        return json.loads((self.folder / f"npufleet-report/{name}.json").read_text())

    @property
    def report(self):
        return self.saved("gate")
