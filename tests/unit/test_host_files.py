import os

import pytest

from plugins.module_utils._host.errors import HostError
from tests.support import write_files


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
    with pytest.raises(HostError, match="not one pair"):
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
