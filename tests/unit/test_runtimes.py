import json
import tomllib

import pytest

from plugins.module_utils._runtimes.converge import converge
from tests.support import runner

DAEMON, TOML = "/etc/docker/daemon.json", "/etc/containerd/config.toml"
CRI = "io.containerd.grpc.v1.cri"


def run(host, configure=False, allow_restart=False, check_mode=False):
    return converge(runner(host), configure, allow_restart, check_mode)


@pytest.mark.parametrize(
    ("program", "version", "files", "status"),
    [
        ("dockerd", "24.0.9", {}, "too-old"),
        ("dockerd", "28.1.1", {}, "disabled"),
        ("dockerd", "28.2.0", {}, "enabled"),
        ("dockerd", "28.2.0", {DAEMON: '{"cdi-spec-dirs": ["/opt/cdi"]}'}, "disabled"),
        ("dockerd", "26.1.4", {DAEMON: '{"features": {"cdi": true},}'}, "unknown"),
        ("containerd", "1.6.33", {}, "too-old"),
        ("containerd", "1.7.20", {}, "disabled"),
        ("containerd", "1.7.20", {TOML: 'disabled_plugins = ["cri"]\n'}, "not-used"),
        ("containerd", "1.7.20", {TOML: 'version = "2"\n'}, "unknown"),
        ("containerd", "1.7.20", {TOML: "version\u00a0= 2\n"}, "unknown"),
        ("containerd", "1.7.20", {TOML: "version = 2\r[plugins]\r"}, "unknown"),
        ("containerd", "1.7.20", {TOML: 'version = 2 # 版本\nroot = "/数据\\"`"\na = """\n`\n"""\n'}, "disabled"),
        ("containerd", "2.0.5", {TOML: "version = 3\n"}, "enabled"),
        ("crio", "1.30.1", {"/etc/crio/crio.conf.d/10-site": '[crio.runtime]\ncdi_spec_dirs = ["/opt"]\n'}, "disabled"),
        ("podman", "4.2.0", {}, "too-old"),
        ("podman", "5.8.2", {}, "enabled"),
    ],
)
def test_reports_without_writing(lab, program, version, files, status):
    host = lab(runtimes={program: version})
    for path, text in files.items():
        host.write(path, text)
    before = host.fingerprint()
    assert [runtime["cdi"] for runtime in run(host)["runtimes"]] == [status]
    assert host.fingerprint() == before


def test_docker_keeps_its_settings_and_restarts_only_with_consent(lab):
    host = lab(runtimes={"dockerd": "26.1.4"})
    config = {"proxies": {"http-proxy": "http://user:hunter2@proxy"}, "features": {"buildkit": True}}
    host.write(DAEMON, json.dumps(config), 0o600)
    before = host.fingerprint()
    predicted = run(host, configure=True, check_mode=True)
    assert host.fingerprint() == before

    result = run(host, configure=True)
    assert (result["diff"], "hunter2" in json.dumps(result)) == (predicted["diff"], False)
    assert json.loads(host.read(DAEMON)) == {**config, "features": {"buildkit": True, "cdi": True}}
    assert json.loads(host.read(result["backup_files"][0])) == config
    assert {host.path(path).stat().st_mode & 0o777 for path in (DAEMON, *result["backup_files"])} == {0o600}
    assert run(host, configure=True)["runtimes"][0]["cdi"] == "restart-needed"
    assert not any("restart" in line for line in host.launches())

    assert run(host, allow_restart=True)["restarted"] == ["docker"]
    assert "systemctl try-restart docker.service" in host.launches()
    assert not run(host, configure=True, allow_restart=True)["changed"]


@pytest.mark.parametrize(
    "text",
    [
        f'version = 2\n# ours\n[plugins."{CRI}"]\n  sandbox_image = "pause"\n  enable_cdi = false # later\n',
        f"version = 2\r\n# ours\r\n[plugins]\r\n  [plugins.'{CRI}']\r\n    sandbox_image = 'pause'\r\n",
        f'version = 2\n# ours\n[plugins."{CRI}".containerd]\n  snapshotter = "native"',
    ],
)
def test_containerd_keeps_its_settings_and_comments(lab, text):
    host = lab(runtimes={"containerd": "1.7.20"})
    host.write(TOML, text)
    run(host, configure=True, allow_restart=True)
    expected = tomllib.loads(text)
    expected["plugins"][CRI]["enable_cdi"] = True
    assert (tomllib.loads(host.read(TOML)), "# ours" in host.read(TOML)) == (expected, True)
    assert not run(host, configure=True)["changed"]


def test_a_systemctl_that_names_no_process_owes_no_restart(lab):
    host = lab(runtimes={"dockerd": "26.1.4"})
    host.write("/usr/bin/systemctl", "#!/bin/sh\necho Running in chroot, ignoring request.\n", 0o755)
    result = run(host, configure=True, allow_restart=True)
    assert (result["restarted"], "Restart docker by hand" in result["warnings"][0]) == ([], True)
