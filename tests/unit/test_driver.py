"""The steps of the role driver, against the stand-in installer."""

import functools
import http.server
import threading

import pytest

from plugins.module_utils._driver import installer, staging
from plugins.module_utils._host.errors import HostError, Refusal
from plugins.plugin_utils._driver.package import package_of
from plugins.plugin_utils._driver.state import signs_of_life
from plugins.plugin_utils._driver.steps import Steps
from plugins.plugin_utils._fleet.core import UnreachableError
from plugins.plugin_utils._fleet.settings import settings_from
from tests import support
from tests.lab import faults, packages

NEW = packages.NEWER["A2"]
BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Session:
    """Calls the host's side in this process. It loses the answer of each call for which `drops` is true."""

    def __init__(self, host, drops=lambda _: False):
        self.host, self.drops = host, drops

    def __call__(self, module, arguments, upload=None):
        try:
            answer = (
                {"ansible_facts": support.probe(self.host).record()["facts"]}
                if module == "node_facts"
                else self._package(arguments, upload)
            )
        except HostError as error:
            raise Refusal(str(error)) from None
        if self.drops(arguments):
            raise UnreachableError("unreachable: the connection was closed")
        return answer

    def _package(self, given, upload):
        runner = support.runner(self.host, given.get("timeout", 15))
        files, url = runner.files, upload.as_uri() if upload else given.get("url")
        if given["state"] == "forgotten":
            return {"changed": installer.forget(files, check_mode=False)}
        if given["state"] == "staged":
            if url:
                staging.stage(runner, given["name"], given["checksum"], url, given["kind"] == "driver")
            return {"staged": staging.is_staged(files, given["name"], given["checksum"])}
        if given["state"] == "started":
            installer.start(files, *(given[key] for key in ("kind", "name", "checksum", "attempt")))
        return installer.progress(files, runner.timeout)


def steps(host, target, call=None, check_mode=False, **variables):
    limits = {"driver_idle_timeout": 0, "driver_return_timeout": 0, **variables}
    probed = support.probe(host)
    probed.settings.update(settings_from(limits, ("driver",)))
    wanted = [package_of(kind, entry) for kind, entry in target.items()]
    return Steps(call or Session(host), probed, wanted, host.name, check_mode)


def install(host, target, **options):
    steps(host, target, **options).stage([], None)
    return steps(host, target, **options).install(None)


def reboot(host):
    host.power_off()
    host.write(BOOT_ID, host.read(BOOT_ID) + "+")
    host.boot()


@pytest.fixture
def host(lab):
    built = lab("A2", cards=[0, 1], addressed=True, hcas=1)
    built.write(BOOT_ID, "1")
    return built


@pytest.fixture
def target(tmp_path):
    return packages.newer(tmp_path, "A2")


def test_an_upgrade_takes_the_firmware_first_and_counts_only_once_it_runs(host, target):
    signs = signs_of_life(support.probe(host))
    assert install(host, target)["reboot"]
    assert [text for _, text in host.events()] == [
        f"install firmware {NEW[1]} --nox11 --upgrade --quiet",
        f"install driver {NEW[0]} --nox11 --upgrade --quiet",
    ]
    with pytest.raises(Refusal, match="has not rebooted"):
        steps(host, target).verify(signs)
    again = install(host, target)
    assert (again["changed"], again["reboot"], len(host.events())) == (False, True, 2)
    reboot(host)
    assert not install(host, target)["reboot"]
    steps(host, target).verify(signs)
    assert (host.versions(), host.path(staging.FOLDER).exists()) == (NEW, False)
    before = host.fingerprint()
    assert [install(host, target)["changed"], steps(host, target).verify(signs)["changed"]] == [False, False]
    assert host.fingerprint() == before


def test_a_first_installation_takes_the_driver_first(host, target):
    faults.plant(host, {"no_driver": True})
    install(host, target)
    assert [text for _, text in host.events()] == [
        f"install driver {NEW[0]} --nox11 --full --install-for-all --quiet",
        f"install firmware {NEW[1]} --nox11 --full --quiet",
    ]


def test_a_driver_that_takes_effect_at_once_needs_no_reboot(host, tmp_path):
    target = {"driver": packages.build(tmp_path, "A2", "driver", NEW[0], hot=True)}
    assert not install(host, target)["reboot"]
    assert steps(host, target).verify([])["changed"]


def test_the_version_on_disk_does_not_pass_for_the_loaded_one(host, target):
    host.misbehave("installer driver", "ignore")
    install(host, target)
    reboot(host)
    with pytest.raises(Refusal, match=f"the driver that runs is 24.1.rc3, with {NEW[0]} on disk"):
        steps(host, target).verify([])


def test_check_mode_and_a_missing_consent_change_nothing(host, target):
    before = host.fingerprint()
    assert install(host, target, check_mode=True)["diff"][1] == {"prepared": f"driver: 24.1.rc3 -> {NEW[0]}"}
    for step in (lambda own: own.stage([], "the_consent"), lambda own: own.install("the_consent")):
        with pytest.raises(Refusal, match="reboot; allow it with the_consent"):
            step(steps(host, target))
    assert host.fingerprint() == before


def test_a_busy_npu_stops_the_installation(host, target):
    faults.plant(host, {"busy_npu": 1})
    with pytest.raises(Refusal, match=r"not idle: .* process 4242"):
        install(host, target)
    assert host.events() == []


def test_a_failed_installer_is_named_and_runs_again_only_in_a_new_run(host, target):
    host.misbehave("installer driver", "fail", times=1)
    with pytest.raises(Refusal, match=r"exited with 1: .*\[ERROR\]Driver install failed.*install/driver.log"):
        install(host, target)
    assert install(host, target)["reboot"]
    assert host.history() == [f"install firmware {NEW[1]}", *[f"install driver {NEW[0]}"] * 2]


def test_a_damaged_archive_is_no_success_although_it_exits_with_2(host, tmp_path):
    for kind, cause in (("driver", "--check` exited with 2"), ("firmware", "exited with 2")):
        with pytest.raises(Refusal, match=f"{cause}: .*Error in SHA256 checksums"):
            install(host, {kind: packages.build(tmp_path, "A2", kind, "9.9", damaged=True)})


def test_a_dropped_connection_neither_ends_nor_repeats_an_installer(host, target):
    host.misbehave("installer", "slow", seconds=0.5)
    answers = iter([True, False] * 2)
    assert install(host, target, call=Session(host, lambda given: given.get("state") == "started" and next(answers)))[
        "reboot"
    ]
    assert len(host.events()) == 2


def test_an_installer_outlives_the_deadline_and_the_next_run_takes_it_up(host, target):
    host.misbehave("installer firmware", "slow", seconds=3)
    with pytest.raises(Refusal, match="no installer was stopped"):
        install(host, target, driver_install_timeout=0)
    assert install(host, target)["reboot"]
    assert len(host.events()) == 2


def test_an_address_that_does_not_return_is_named(host, target):
    signs = signs_of_life(support.probe(host))
    install(host, target)
    host.power_off()
    host.write(BOOT_ID, "2")
    faults.plant(host, {"hca_down": "mlx5_0"})
    with pytest.raises(Refusal, match=r"for the address of port 0, the address of port 1, the link of mlx5_0$"):
        steps(host, target).verify(signs)


def test_a_download_is_checked_and_its_address_never_shown(host, target, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "packages")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base, name = f"http://me:hunter2@127.0.0.1:{server.server_port}", target["driver"]["package"].rpartition("/")[2]
        good = {**target["driver"], "package": f"{base}/{name}?token=hunter2"}
        for entry, cause in (
            ({**good, "checksum": "0" * 64}, "has the checksum"),
            ({**good, "package": f"{base}/gone.run?token=hunter2"}, "cannot stage gone.run: HTTP Error 404"),
            (
                {**good, "package": "file:///gone.run?token=hunter2"},
                "cannot stage gone.run: No such file or directory$",
            ),
        ):
            with pytest.raises(Refusal, match=cause) as refusal:
                steps(host, {"driver": entry}).stage([], None)
            assert ("hunter2" in str(refusal.value), list(host.path(staging.FOLDER).iterdir())) == (False, [])
        assert [steps(host, {"driver": good}).stage([], None)["changed"] for _ in range(2)] == [True, False]
        server.shutdown()
