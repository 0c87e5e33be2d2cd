"""What keeps a run cheap: a host compiles each file once, and Ansible does not walk the facts."""

import subprocess
import sys
import zipfile

import pytest

from plugins.action import host_probe
from plugins.plugin_utils._fleet.host import Host, packed
from tests.support import PROJECT, probe

_IMPORTS = """
import sys
sys.path.insert(0, sys.argv[1])
from top.payload import compile_once
if sys.argv[2] == "once":
    compile_once()
compiled = []
sys.addaudithook(lambda event, arguments: event == "compile" and compiled.append(arguments[1]))
import top.beside, top.inner.below
print(len(compiled), top.beside.__file__, top.inner.__file__, top.inner.__path__, top.inner.below.__file__)
"""


def test_each_file_of_a_payload_is_compiled_once_and_keeps_its_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "payload.zip", "w") as payload:
        payload.write(PROJECT / "plugins/module_utils/_host/payload.py", "top/payload.py")
        for name in ("__init__", "beside", "inner/__init__", "inner/below"):
            payload.writestr(f"top/{name}.py", "")
    once, usual = (
        subprocess.check_output([sys.executable, "-S", "-c", _IMPORTS, payload.filename, way], text=True, timeout=60)
        for way in ("once", "usual")
    )
    assert once.split() == ["3", *usual.split()[1:]]


def test_packed_facts_give_the_same_host(lab):
    host = probe(lab("A3", cards=[0], hcas=1))
    assert (
        Host.from_node({"name": host.name, "settings": host.settings, "facts": packed(host.record()["facts"])}) == host
    )


@pytest.mark.parametrize(
    ("playbooks", "variables", "can_pack"),
    [
        (["npufleet.ascend.gate"], {"npufleet_root": "{{ root }}"}, True),
        (["npufleet.ascend.rollout"], {"rollout_before_tasks": None, "rollout_domain": "rack1"}, True),
        (["npufleet.ascend.rollout"], {"rollout_before_tasks": "before.yml"}, False),
        (["npufleet.ascend.rollout"], {"rollout_domain": "{{ by_facts }}"}, False),
        (["npufleet.ascend.rollout"], {"node_labels_extra": {"site/a": "{{ probe_node.facts }}"}}, False),
        (["npufleet.ascend.install"], {}, False),
        (["npufleet.ascend.gate", "site.yml"], {}, False),
        ([], {}, False),
    ],
)
def test_facts_are_packed_only_where_no_user_can_read_them(monkeypatch, playbooks, variables, can_pack):
    monkeypatch.setattr(host_probe, "command_line", lambda _option: playbooks)
    assert host_probe._can_pack(variables) is can_pack
