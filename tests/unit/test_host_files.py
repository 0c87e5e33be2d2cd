import errno
import itertools
import os
import struct

import pytest

from plugins.module_utils._host.errors import Refusal
from tests.support import write_files

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
# user::rw- user:1234:rw- group::--- mask::rw- other::---. Its mode is 0660, though the group may do nothing.
ONE_USER = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 6, 1234, 4, 0, -1, 16, 6, -1, 32, 0, -1)


def attributes(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


def test_new_files_are_readable_under_a_strict_umask(lab):
    host = lab()
    previous = os.umask(0o077)
    try:
        write_files(host, {"path": "/etc/cdi/a.yaml", "content": "x"})
    finally:
        os.umask(previous)
    assert [host.path(path).stat().st_mode & 0o777 for path in ("/etc/cdi", "/etc/cdi/a.yaml")] == [0o755, 0o644]
    assert os.listdir(host.path("/etc/cdi")) == ["a.yaml"]


def test_an_absolute_link_stays_below_the_root(lab, tmp_path):
    host = lab()
    host.path("/etc/cdi").symlink_to(tmp_path / "outside")
    write_files(host, {"path": "/etc/cdi/a.yaml", "content": "x"})
    assert (host.read(tmp_path / "outside/a.yaml"), (tmp_path / "outside").exists()) == ("x", False)


def test_a_section_leaves_other_bytes_alone(lab):
    host, original = lab(), "# 注释\r\nA=1\r\n".encode("gbk")
    host.write("/etc/a.conf", original)
    write_files(host, {"path": "/etc/a.conf", "section": "B=2\n"})
    assert b"\nB=2\n" in host.path("/etc/a.conf").read_bytes()
    write_files(host, {"path": "/etc/a.conf", "section": ""})
    assert host.path("/etc/a.conf").read_bytes() == original


def test_one_bad_file_stops_all_writes(lab):
    host = lab()
    host.write("/etc/a.conf", "# BEGIN npufleet.ascend\nA=1\n")
    before = host.fingerprint()
    with pytest.raises(Refusal, match="not one pair"):
        write_files(host, {"path": "/etc/b", "content": "x"}, {"path": "/etc/a.conf", "section": "B=2\n"})
    assert host.fingerprint() == before


def test_quarantine_never_overwrites_an_earlier_one(lab):
    host = lab()
    for text, target in (("first", "/etc/t.quarantined"), ("second", "/etc/t.quarantined.1")):
        host.write("/etc/t", text)
        for check_mode in (True, False):
            assert write_files(host, {"path": "/etc/t", "state": "quarantined"}, check_mode=check_mode)["moved"] == {
                "/etc/t": target
            }
        assert host.read(target) == text


def test_a_rewrite_keeps_the_acl_and_other_attributes(lab):
    host = lab()
    host.write("/etc/a", "old")
    os.setxattr(host.path("/etc/a"), "user.ticket", b"42")
    os.setxattr(host.path("/etc/a"), ACL, ONE_USER)
    before = attributes(host.path("/etc/a"))
    write_files(host, {"path": "/etc/a", "content": "new"})
    assert (host.read("/etc/a"), attributes(host.path("/etc/a"))) == ("new", before)


@pytest.mark.root
def test_a_rewrite_keeps_owner_and_label(lab):
    host, label = lab(), b"system_u:object_r:container_config_t:s0\0"
    host.write("/etc/a", "old", 0o640)
    os.chown(host.path("/etc/a"), 12, 34)
    os.setxattr(host.path("/etc/a"), "security.selinux", label)
    write_files(host, {"path": "/etc/a", "content": "new"})
    status = host.path("/etc/a").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (12, 34, 0o640)
    assert attributes(host.path("/etc/a")) == {"security.selinux": label}


def test_a_rewrite_gains_no_acl_from_its_folder(lab):
    host = lab()
    host.write("/etc/site/a", "old", 0o640)
    os.setxattr(host.path("/etc/site"), DEFAULT_ACL, ONE_USER)
    write_files(host, {"path": "/etc/site/a", "content": "new"})
    assert (ACL in attributes(host.path("/etc/site/a")), host.path("/etc/site/a").stat().st_mode & 0o777) == (
        False,
        0o640,
    )


def test_a_copy_of_keys_gets_the_acl_of_their_file(lab):
    host = lab()
    host.write("/etc/site.json", '{"password": "hunter2"}')
    os.setxattr(host.path("/etc/site.json"), ACL, ONE_USER)
    entry = {"path": "/etc/copy.json", "json_keys": {"a": 1}, "json_base": "/etc/site.json"}
    write_files(host, entry)
    assert attributes(host.path("/etc/copy.json"))[ACL][12:28] == ONE_USER[12:28]
    assert not write_files(host, entry)["changed"]


@pytest.mark.parametrize("call", ["mkdir", "fchmod", "setxattr", "replace"])
def test_a_disk_that_fills_at_any_point_changes_nothing(lab, monkeypatch, call):
    host, real = lab(), getattr(os, call)
    host.write("/etc/cdi/a.yaml", "the site's")
    host.write("/etc/b", "old")
    os.setxattr(host.path("/etc/b"), "user.ticket", b"42")
    entries = (
        {"path": "/etc/cdi/a.yaml", "state": "quarantined"},
        *({"path": path, "content": "ours"} for path in ("/etc/cdi/a.yaml", "/etc/new/folder/c", "/etc/b")),
    )

    def contents():
        return {path: (mode, digest) for path, (mode, __, digest) in host.fingerprint().items()}

    def failing(*arguments):
        if next(calls) == len(failures):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(*arguments)

    before, failures = contents(), []
    monkeypatch.setattr(os, call, failing)
    while True:
        calls = itertools.count()
        try:
            write_files(host, *entries)
            break
        except Refusal as error:
            failures.append(str(error))
        assert contents() == before
    assert {failure.rpartition(": ")[2] for failure in failures} == {"No space left on device"}
    assert (host.read("/etc/cdi/a.yaml.quarantined"), host.read("/etc/cdi/a.yaml")) == ("the site's", "ours")


def test_a_file_that_takes_the_place_of_a_link_has_nothing_of_its_target(lab):
    host = lab()
    host.write("/srv/a", "the site's", 0o600)
    host.link("/etc/a", "/srv/a")
    write_files(host, {"path": "/etc/a", "state": "quarantined"}, {"path": "/etc/a", "content": "ours"})
    assert (host.read("/srv/a"), host.read("/etc/a"), host.path("/etc/a").lstat().st_mode) == (
        "the site's",
        "ours",
        0o100644,
    )


def test_json_keys_leave_the_others_as_they_are_written(lab):
    host, original = lab(), '{"a": 1, "a": 1e3, "b": "\\u6570", "topology": {"c": 0.10}}'
    host.write("/etc/a.json", original)
    write_files(host, {"path": "/etc/a.json", "json_keys": {"topology/d": ["x"]}})
    assert host.read("/etc/a.json") == original.replace("0.10", '0.10, "d": ["x"]')
    write_files(host, {"path": "/etc/a.json", "json_keys": {"topology/d": None}})
    assert host.read("/etc/a.json") == original


@pytest.mark.parametrize("value", [2, None])
def test_a_change_below_a_repeated_key_is_refused(lab, value):
    host = lab()
    host.write("/etc/a.json", '{"a": {"password": "hunter2"}, "a": {"b": 1}}')
    with pytest.raises(Refusal, match=r"""has the key 'a' more than once.* by hand \{"a/b": \w+\}$"""):
        write_files(host, {"path": "/etc/a.json", "json_keys": {"a/b": value}})
    assert "hunter2" in host.read("/etc/a.json")
