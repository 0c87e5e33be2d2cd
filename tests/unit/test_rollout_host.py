"""What a roll keeps on a host."""

import json
import os
import re

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._rollout import backup, journal, lock
from plugins.plugin_utils._rollout.locks import new_lock
from tests.sequence import Sequence
from tests.support import PROJECT, probe
from tests.unit.test_host_files import ACL, ONE_USER, attributes

STORED = (PROJECT / "tests/stored/rollout-journal-schema-1.json").read_text()


@pytest.fixture
def host(lab):
    return lab()


@pytest.fixture
def files(host):
    return HostFiles(str(host.root))


def test_only_the_named_rolls_lock_is_replaced(host, files):
    first, second = new_lock(["n01"], []), new_lock(["n01"], [])

    def exchange(*arguments, check_mode=False):
        result = lock.exchange(files, *arguments, check_mode)
        return result["changed"], result["lock"]

    assert (exchange(first, [], check_mode=True), files.exists(lock.PATH)) == ((True, first), False)
    assert exchange(first, [first["id"]]) == (True, first)
    assert exchange(first, [first["id"]]) == exchange(second, [second["id"]]) == exchange(None, []) == (False, first)
    assert exchange(second, [first["id"]]) == (True, second)
    assert (exchange(None, [second["id"]]), host.path(lock.PATH).exists()) == ((True, None), False)


def test_a_journal_is_not_written_over_that_of_another_roll(host, files):
    host.write(journal.PATH, STORED)
    theirs = journal.read(files)
    ours = {**theirs, "roll": new_lock([], [])}
    with pytest.raises(Refusal, match=f"the roll {theirs['roll']['id']} from .* has taken this host"):
        journal.write(files, ours, [ours["roll"]["id"]], check_mode=False)
    assert host.read(journal.PATH) == STORED
    assert journal.write(files, ours, [theirs["roll"]["id"]], check_mode=False)["changed"]
    assert json.loads(host.read(journal.PATH)) == {"schema": 1, **ours}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STORED[:200], "is damaged"),
        ("", "is damaged"),
        ("[]", "it has no schema"),
        (STORED.replace('"before"', '"after"'), "it has no before"),
        (STORED.replace('"step": "install"', '"step": "instal"'), "step"),
        (json.dumps({**json.loads(STORED), "roll": None}), "roll"),
        (STORED.replace('"schema": 1', '"schema": 2'), "needs a newer release"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_named(host, files, text, cause):
    host.write(journal.PATH, text)
    with pytest.raises(Refusal, match=f"{re.escape(journal.PATH)} .*{cause}"):
        journal.read(files)


def test_kept_files_are_private_and_come_back_as_they_were(host, files):
    host.write("/etc/secret.json", b"\xff token\r\n", 0o640)
    host.write("/etc/same", "same")
    host.path("/etc/folder").mkdir()
    backup.keep(files, ["/etc/secret.json", "/etc/same", "/etc/new", "/etc/folder"])
    copies = [
        path for path in host.path("/var/lib/npufleet").rglob("*") if path.is_file() and b"token" in path.read_bytes()
    ]
    assert [path.stat().st_mode & 0o777 for path in copies] == [0o600]
    host.remove("/etc/secret.json")
    host.write("/etc/new", "new")
    assert backup.restore(files, check_mode=True) == backup.restore(files, False) == ["/etc/secret.json", "/etc/new"]
    restored = host.path("/etc/secret.json")
    assert (restored.read_bytes(), restored.stat().st_mode & 0o777) == (b"\xff token\r\n", 0o640)
    assert (host.path("/etc/new").exists(), backup.restore(files, False)) == (False, [])


@pytest.mark.root
def test_a_deleted_file_comes_back_with_its_owner_and_acl(host, files):
    host.write("/etc/a", "text", 0o640)
    path = host.path("/etc/a")
    os.chown(path, 12, 34)
    os.setxattr(path, ACL, ONE_USER)
    before = attributes(path), path.stat().st_mode
    backup.keep(files, ["/etc/a"])
    (copy,) = (one for one in host.path("/var/lib/npufleet/before").iterdir() if one.name != "index.json")
    assert copy.stat().st_mode & 0o777 == 0o600
    host.remove("/etc/a")
    backup.restore(files, check_mode=False)
    assert ((attributes(path), path.stat().st_mode), path.stat().st_uid, path.stat().st_gid) == (before, 12, 34)


def test_only_a_roll_at_work_keeps_writers_off_its_host(host):
    def refusal(role="cdi", take_over=None, **changes):
        host.write(journal.PATH, json.dumps({**json.loads(STORED), **changes}))
        assert probe(host).system["errors"] == []
        sequence = Sequence({"n01": {"npufleet_root": str(host.root), "probe_health": False}})
        return sequence.play(role, check=True, rollout_take_over=take_over).get("n01")

    assert "at the step install of the roll r4bc58b2a from controller" in refusal()
    assert "is damaged" in refusal(step="instal")
    refused = [step for step in journal.STEP_NAMES if refusal("converge", step=step)]
    assert refused == ["drain", "install", "converge", "release", "soak"]
    allowed = refusal("probe"), refusal(take_over="r4bc58b2a"), refusal(state="failed")
    assert allowed == (None,) * 3
