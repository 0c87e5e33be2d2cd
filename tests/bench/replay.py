"""A fleet whose hosts cost nothing, so that all the time of a play is the controller's.

`python -m tests.bench.replay FOLDER [HOSTS]` builds one to keep. Run any ansible-playbook of the benchmarks in FOLDER.
"""

import json
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from plugins.plugin_utils._report.inputs import add_history

from . import fleets
from .running import CONTROLLERS, FORKS, Controller

HOSTS = 128
_HISTORY, _FIRST_NIGHT = "npufleet-report/history", "first-night"
_PLAYBOOKS = "collections/ansible_collections/npufleet/ascend/playbooks"
_CONFIG = f"""\
[defaults]
inventory = inventory.yml
collections_path = collections
connection_plugins = {Path(__file__).with_name("connections")}
forks = {FORKS}
[connection]
pipelining = true
"""
PING = Path("ping.yml")


def by_path(playbook):
    return Path(_PLAYBOOKS, f"{playbook}.yml")


def imported(playbook):
    """Returns a project's playbook that only imports ours, as in Tower."""
    return Path(f"project/{playbook}.yml")


def _write_playbooks(folder):
    plays = {PING: {"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}]}}
    for name in ("gate", "converge"):
        plays[imported(name)] = {"ansible.builtin.import_playbook": f"npufleet.ascend.{name}"}
    (folder / "project").mkdir()
    for path, play in plays.items():
        (folder / path).write_text(yaml.safe_dump([play]))


def _record(fleet, controller, model, hosts):
    """Runs the modules on the model. Each host gets the model's answers, with its own facts in them."""
    for playbook in (PING, by_path("gate"), by_path("converge")):
        controller.play(fleet, playbook, "--limit", model.name, NPUFLEET_RECORD=1)
    answers = fleet.folder / "answers" / str(controller)
    for path in list((answers / model.name).iterdir()):
        answer = json.loads(path.read_text())
        for host in hosts:
            if "text" in answer:
                answer["text"] = json.dumps(host.record()["facts"])
            (answers / host.name).mkdir(exist_ok=True)
            (answers / host.name / path.name).write_text(json.dumps(answer))


def build(folder, controllers, count):
    """Returns a fleet of converged A2 hosts, whose history has one night."""
    (model,) = fleets.live(folder / "model", "A2", 1)
    given = {**fleets.variables("A2"), "ansible_connection": "recorded", "npufleet_root": str(model.root)}
    fleet, hosts = fleets.listed_only(folder, count, **given), list(fleets.copies(model, count))
    (folder / "ansible.cfg").write_text(_CONFIG)
    _write_playbooks(folder)
    for controller in controllers:
        _record(fleet, controller, model, hosts)
    yesterday = datetime.now(UTC) - timedelta(days=1)
    for host in hosts:
        host.read_at = yesterday
    add_history(hosts, folder / _FIRST_NIGHT, yesterday, 30).add()
    _forget_later_nights(fleet)
    return fleet


def _forget_later_nights(fleet):
    shutil.rmtree(fleet.folder / "npufleet-report", ignore_errors=True)
    shutil.copytree(fleet.folder / _FIRST_NIGHT, fleet.folder / _HISTORY)


def cost(controller, fleet, playbook, count):
    """Returns the cost of a play that must pass every host and change none."""
    _forget_later_nights(fleet)
    spent, output = controller.play(fleet, playbook)
    assert "No recorded answer" not in output, output[-4000:]
    assert "changed: [" not in output, output[-4000:]
    if playbook != PING:
        assert len(fleet.report["good_hosts"]) == count
        assert "rdma-counters" not in {item["rule"] for item in fleet.report["left_out"]}, "the history was not read"
    return spent


if __name__ == "__main__":
    size = int(sys.argv[2]) if sys.argv[2:] else HOSTS
    build(Path(sys.argv[1]).absolute(), [Controller(name) for name in CONTROLLERS], size)
