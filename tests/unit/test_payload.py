"""What keeps a run cheap: a host compiles each file once, and Ansible does not walk the facts."""

import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._fleet.probes import PROBES, probed_hosts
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


def test_stored_facts_give_the_same_host(lab):
    host = probe(lab("A3", cards=[0], hcas=1))
    PROBES.put({"settings": host.settings, **host.record()}, host.name)
    assert probed_hosts([host.name]) == [host]


_JSON = st.recursive(
    st.sampled_from([None, "a", "b", 2, 2.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=12,
)


@given(_JSON, _JSON)
def test_sharing_changes_no_value_of_either_host(own, others):
    host, other = Host("n01", npu={"devices": own}), Host("n02", npu={"devices": others})
    before = repr(other)
    assert (host.sharing_with(other), repr(other)) == (host, before)


def test_hosts_hold_equal_facts_once(lab):
    first, second = (probe(lab("A3", name, cards=[0], number=number)) for number, name in enumerate(("n01", "n02"), 1))
    shared = second.sharing_with(first)
    assert shared.npu["pci"] is first.npu["pci"]
    assert shared.chips[0]["error_codes"] is first.chips[0]["error_codes"]
    assert shared.ports == second.ports != first.ports


_PROBE_IN_THREADS = """
import sys, threading
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._host.tools import Runner
from plugins.module_utils._probe.host import probe_host
from plugins.module_utils._probe.npu import probe_npus
from plugins.module_utils._rdma.probe import probe_rdma

def note(event, arguments):
    if event == "import" and arguments[0].startswith("plugins."):
        print(threading.current_thread().name)

sys.addaudithook(note)
runner = Runner(HostFiles(sys.argv[1]), 30, 8)
npu = probe_npus(runner, "auto", False, health=True)
probe_host(runner, npu, probe_rdma(runner.files, health=True), [], None, None, health=True)
"""


@pytest.mark.parametrize("described", [{"product": "A2"}, {"product": "A5", "dcmi": False}])
def test_only_the_main_thread_imports_from_the_payload(lab, described):
    """Before Python 3.10, a thread does not wait for a module that another is still loading from a zip file."""
    host = lab(**described, cards=[0], hcas=1, runtimes={"dockerd": "26.1.4"})
    command = [sys.executable, "-c", _PROBE_IN_THREADS, str(host.root)]
    assert set(subprocess.check_output(command, cwd=PROJECT, text=True, timeout=120).split()) == {"MainThread"}
