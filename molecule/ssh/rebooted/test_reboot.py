from tests.integration.outputs import recap, succeeded
from tests.lab.ssh_host import SshHost


def test_the_files_are_on_the_real_paths(host):
    assert host.check_output("uname -n") == host.backend.get_hostname()
    assert host.file("/etc/npufleet/transport.env").contains("^NPUFLEET_TRANSPORT=/etc/npufleet/transport.env$")
    assert not host.file("/etc/hccl_rootinfo.json").exists


def test_addresses_return_after_a_reboot_and_a_second_run_changes_nothing(fleet):
    hosts = [SshHost(host.folder) for host in fleet]
    for host in hosts:
        host.stop()
        host.power_off()
        assert not any(port["address"] for port in host.ports().values())
        host.start()
    assert "ipaddr:10.41.0.41" in SshHost(fleet["a3-03"].folder).run("hccn_tool", "-i", 15, "-ip", "-g").stdout
    assert "tcbw_0=0,100\n" in fleet["a3-03"].read("/etc/hccn.conf")
    assert recap(succeeded(fleet.play("converge"))) == {host.name: 0 for host in hosts}
