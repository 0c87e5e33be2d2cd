"""Only a Refusal speaks of the host. Any other exception is shown as a bug of ours."""

import errno
import fcntl
import json
import subprocess
import sys

import pytest

from plugins.module_utils._hccn.ping import ping_all
from plugins.module_utils._host import locks
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from tests.support import PROJECT, runner

BUG = "this is a bug in npufleet.ascend, and no fault of the host. Please report it: "


def printed(program):
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {}})
    command = [sys.executable, "-c", program]
    done = subprocess.run(
        command, input=arguments, cwd=PROJECT, capture_output=True, text=True, timeout=60, check=False
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise wiring.Refusal('no driver')", "no driver"),
        ("{}['health']", f"{BUG}KeyError at <string>:2: 'health'"),
        ("raise ValueError('no driver')", f"{BUG}ValueError at <string>:2: no driver"),
    ],
)
def test_a_module_tells_a_refusal_from_a_bug(statement, message):
    result = printed(
        f"from plugins.module_utils._host import wiring\ndef work(module): {statement}\nwiring.run({{}}, work)"
    )
    assert (result["failed"], result["msg"]) == (True, message)


def test_a_bug_in_the_dcmi_child_is_not_blamed_on_the_library():
    report = printed("from plugins.module_utils._npu.dcmi_child import main; main('', '', lambda path: 1 / 0)")
    assert report == {"failed": f"{BUG}ZeroDivisionError at <string>:1: division by zero"}


def test_a_file_system_without_locks_is_no_bug(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    (tmp_path / "etc").mkdir()
    monkeypatch.setattr(fcntl, "flock", refuse)
    with (
        pytest.raises(Refusal, match=r"another run .*: No locks available"),
        locks.one_writer(HostFiles(str(tmp_path))),
    ):
        pytest.fail("it went on without the lock")


def test_an_argument_that_no_program_can_take_is_no_bug(lab):
    (ping,) = ping_all(runner(lab("A2", cards=[0], dcmi=False)), [{"physical_id": 0, "address": "10.0.0.1\0"}])
    assert ping["error"].endswith("did not start: embedded null byte")
