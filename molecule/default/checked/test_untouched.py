"""After --check."""


def test_nothing_was_written(host, fleet):
    etc = fleet[host.backend.get_hostname()].path("/etc")
    assert host.file(f"{etc}/hccn.conf").exists
    assert not {"cdi", "npufleet", "ucx"} & set(host.file(str(etc)).listdir())
