import errno
import json
import os
import tomllib

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._runtimes.converge import converge
from plugins.plugin_utils._cdi.plan import runtime_advice
from tests.support import probe, runner

DAEMON, TOML = "/etc/docker/daemon.json", "/etc/containerd/config.toml"
CRI, RUNTIME = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
OFF, DROP_IN = f'[plugins."{CRI}"]\nenable_cdi = false\n', "/etc/containerd/conf.d/a.toml"
IMPORTING = 'version = 2\nimports = ["conf.d/*.toml"]\n'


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
        ("containerd", "2.0.5", {TOML: f'version = 2\n[plugins."{RUNTIME}"]\nenable_cdi = false\n'}, "disabled"),
        ("containerd", "2.0.5", {TOML: f'version = 2\ndisabled_plugins = ["{RUNTIME}"]\n'}, "not-used"),
        ("containerd", "2.2.0", {TOML: f"version = 3\n{OFF}"}, "enabled"),
        ("containerd", "2.3.0", {TOML: f"version = 3\n{OFF}"}, "disabled"),
        ("containerd", "2.3.0", {TOML: f"version = 4\n{OFF}"}, "enabled"),
        ("containerd", "2.3.0", {TOML: "[plugins.cri]\nenable_cdi = false\n"}, "disabled"),
        ("containerd", "2.0.5", {TOML: f"version = 2\n{OFF.replace('enable', 'Enable')}"}, "unknown"),
        ("containerd", "2.0.5", {TOML: 'version = 2\nimports = ["gone.toml"]\n'}, "unknown"),
        ("containerd", "2.0.5", {TOML: 'version = 2\nimports = ["*/a.toml"]\n', DROP_IN: OFF}, "unknown"),
        ("containerd", "2.0.5", {TOML: IMPORTING + OFF, DROP_IN: "version = 3\n"}, "unknown"),
        ("containerd", "2.0.5", {TOML: IMPORTING, DROP_IN: 'imports = ["/b"]\n', "/b": OFF}, "unknown"),
        ("containerd", "2.0.5", {TOML: IMPORTING, DROP_IN: 'imports = ["../config.toml"]\n'}, "enabled"),
        ("containerd", "2.0.5", {TOML: IMPORTING, **{f"{DROP_IN}{n}.toml": "" for n in range(101)}}, "unknown"),
        ("dockerd", "28.2.0", {DAEMON: '{"features": {"cdi": false}, "features": {"a": true}}'}, "disabled"),
        ("dockerd", "28.2.0", {DAEMON: '{"features": {"cdi": false}, "features": null}'}, "enabled"),
        ("dockerd", "28.2.0", {DAEMON: '{"features": {"cdi": null}}'}, "disabled"),
        ("dockerd", "28.2.0", {DAEMON: '{"cdi-spec-dirs": ["/etc//cdi/"]}'}, "enabled"),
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


def backups(host):
    return [f"/etc/docker/{path.name}" for path in sorted(host.path("/etc/docker").glob("daemon.json.npufleet-*"))]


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
    assert json.loads(host.read(backups(host)[0])) == config
    assert {host.path(path).stat().st_mode & 0o777 for path in (DAEMON, *backups(host))} == {0o600}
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


def started_with(host, line):
    host.write("/proc/1000/cmdline", line.replace(" ", "\0") + "\0")


@pytest.mark.parametrize(
    ("line", "files", "status", "words"),
    [
        ("dockerd --feature buildkit=true", {}, "disabled", "Add --feature cdi=true"),
        ("dockerd --feature=cdi --feature cdi=0", {}, "disabled", "Add --feature cdi=true"),
        ("dockerd --feature cdi", {}, "enabled", ""),
        ("dockerd --feature a", {DAEMON: '{"features": {"cdi": true}}'}, "unknown", "stops Docker"),
        ("dockerd --feature cdi=true --cdi-spec-dir /opt", {}, "disabled", "Add --cdi-spec-dir /etc/cdi"),
        ("dockerd --config-file own.json", {"/own.json": "{}"}, "unknown", "own.json"),
        ("containerd -c /gone.toml", {}, "unknown", "/gone.toml"),
        ("crio --cdi-spec-dirs=/a,/b", {}, "disabled", "--cdi-spec-dirs lacks"),
        ("crio --config-dir /d", {"/d/1": '[crio.runtime]\ncdi_spec_dirs = ["/opt"]\n'}, "disabled", "/d/1"),
    ],
)
def test_what_a_daemons_flags_decide_is_not_edited(lab, line, files, status, words):
    program = line.split()[0]
    host = lab(runtimes={program: {"dockerd": "27.5.1", "containerd": "1.7.20", "crio": "1.30.1"}[program]})
    started_with(host, line)
    for path, text in files.items():
        host.write(path, text)
    before = host.fingerprint()
    (runtime,) = run(host, configure=True, allow_restart=True)["runtimes"]
    assert (runtime["cdi"], words in (runtime["reason"] or ""), host.fingerprint()) == (status, True, before)


@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.parametrize(
    ("line", "version", "unit"),
    [("dockerd --config-file=/own", "27.5.1", "docker"), ("containerd --config /own", "1.7.20", "containerd")],
)
def test_the_file_that_the_daemon_reads_is_edited(lab, line, version, unit, is_running):
    host = lab(runtimes={line.split()[0]: version})
    host.write("/own", "")
    if is_running:
        started_with(host, line)
    else:
        (host.hardware / f"{unit}.service").unlink()
        (host.hardware / f"{unit}.service.start").write_text(f"ExecStart={{ path=/a ; argv[]={line} ; pid=0 }}\n")
    run(host, configure=True)
    assert ("cdi" in host.read("/own"), host.path(DAEMON).exists(), host.path(TOML).exists()) == (True, False, False)


def test_a_systemctl_that_names_no_process_owes_no_restart(lab):
    host = lab(runtimes={"dockerd": "26.1.4"})
    host.write("/usr/bin/systemctl", "#!/bin/sh\necho Running in chroot, ignoring request.\n", 0o755)
    result = run(host, configure=True, allow_restart=True)
    assert (result["restarted"], "Restart docker by hand" in result["warnings"][0]) == ([], True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '{\n  "runtimes": {"a": {}},\n  "runtimes": {"b": {}}\n}\n',
            '{\n  "runtimes": {"a": {}},\n  "runtimes": {"b": {}},\n  "features": {\n    "cdi": true\n  }\n}\n',
        ),
        (
            '\ufeff{\r\n\t"labels":["\\u6570\\/"] ,\r\n\t"features":{"cdi":false}\r\n}',
            '\ufeff{\r\n\t"labels":["\\u6570\\/"] ,\r\n\t"features":{"cdi":true}\r\n}',
        ),
        (
            '{"cdi-spec-dirs": ["/\\u6570"], "features": {"a": true}}',
            '{"cdi-spec-dirs": ["/etc/cdi", "/\\u6570"], "features": {"a": true, "cdi": true}}',
        ),
    ],
)
def test_docker_keeps_every_other_byte(lab, before, after):
    host = lab(runtimes={"dockerd": "26.1.4"})
    host.write(DAEMON, before)
    run(host, configure=True)
    assert host.read(DAEMON) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('[\n  "/opt/cdi", # vendor\n  # "/old",\n]', '[\n  "/etc/cdi",\n  "/opt/cdi", # vendor\n  # "/old",\n]'),
        ("[\"/\\u6570\", 'C:\\a']", '["/etc/cdi", "/\\u6570", \'C:\\a\']'),
        ('[ # "/etc/cdi"\n]', '[ "/etc/cdi", "/var/run/cdi", # "/etc/cdi"\n]'),
        ("[]", '["/etc/cdi", "/var/run/cdi"]'),
        ('["/etc/\\u0063di"]', '["/etc/\\u0063di"]'),
        ("['''\n/etc/cdi''']", "['''\n/etc/cdi''']"),
    ],
)
def test_containerd_keeps_the_comments_and_escapes_of_an_array(lab, before, after):
    host, start = lab(runtimes={"containerd": "2.0.5"}), f'version = 2\n[plugins."{CRI}"]\ncdi_spec_dirs = '
    host.write(TOML, f"{start}{before}\n")
    run(host, configure=True)
    assert host.read(TOML) == f"{start}{after}\n"


@pytest.mark.parametrize(
    ("program", "path", "text", "lines"),
    [
        ("dockerd", DAEMON, '{"features": {"a": true}, "features": {"b": true}}', '"cdi": true}'),
        ("containerd", TOML, f'version = 2\nplugins."{CRI}".a = 1\n', f'add them to [plugins."{CRI}"]'),
    ],
)
def test_an_edit_that_is_not_safe_is_refused_with_the_lines_to_add(lab, program, path, text, lines):
    host = lab(runtimes={program: "26.1.4" if program == "dockerd" else "1.7.20"})
    host.write(path, text)
    before = host.fingerprint()
    result = run(host, configure=True, allow_restart=True)
    assert (result["changed"], host.fingerprint()) == (False, before)
    assert lines in result["runtimes"][0]["reason"]
    assert lines in result["warnings"][0]


def test_a_failed_write_leaves_no_backup_and_owes_no_restart(lab, monkeypatch):
    host, replace = lab(runtimes={"dockerd": "26.1.4"}), os.replace

    def busy(source, target):
        if target.endswith(DAEMON):
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        replace(source, target)

    host.write(DAEMON, "{}")
    before = set(host.fingerprint())
    monkeypatch.setattr(os, "replace", busy)
    with pytest.raises(Refusal, match=f"cannot write {DAEMON}: Device or resource busy"):
        run(host, configure=True)
    assert set(host.fingerprint()) == before


def test_the_backup_of_a_run_that_died_is_used_again(lab):
    host, backup = lab(runtimes={"dockerd": "26.1.4"}), f"{DAEMON}.npufleet-20200101T000000Z"
    for path in (DAEMON, backup):
        host.write(path, "{}")
    assert (run(host, configure=True)["changed"], backups(host)) == (True, [backup])
    host.write(DAEMON, '{"mtu": 1500}')
    run(host, configure=True)
    assert host.read(backups(host)[-1]) == '{"mtu": 1500}'
    assert len(os.listdir(host.path("/etc/docker"))) == 3


@pytest.mark.parametrize(("text", "helps"), [("{}", True), ('{"features": {}, "features": {}}', False)])
def test_the_role_offers_its_variable_only_where_that_helps(lab, text, helps):
    host = lab("A2", cards=[0], runtimes={"dockerd": "26.1.4"})
    host.write(DAEMON, text)
    assert ("cdi_configure_runtimes" in "".join(runtime_advice(probe(host)))) == helps
