"""`doctor`, the remedies that it shares with the page, and starting at login."""

import json
import plistlib
import shlex
import subprocess
import sys
from unittest.mock import patch

import pytest

from declutter_cam import autostart
from declutter_cam.devices import remedies, virtual
from declutter_cam.devices.discovery import cameras, loopbacks
from declutter_cam.doctor import checks
from declutter_cam.profile import store
from tests.conftest import cli

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="checks Linux's own means")


@on_linux
@pytest.mark.skipif(bool(loopbacks() or cameras()), reason="needs a machine with no devices")
def test_every_fault_comes_with_its_fix(home, tmp_path):
    (home / "profiles").mkdir(parents=True)
    store.locate("cut").write_text("damaged")
    printed = cli("doctor", "--json", status=1, HF_HOME=str(tmp_path / "hub"), HF_HUB_OFFLINE="1").stdout
    findings = json.loads(printed)
    fixes = {each["topic"]: " ".join(each["fix"]) for each in findings if each["level"] != "ok"}
    assert "Plug one in" in fixes["Camera"] and "exclusive_caps=1" in fixes["Virtual camera"]
    assert "calibrate" in fixes["Profile"] and "declutter-cam fetch" in fixes["Models"]
    assert float(findings[-1]["text"].partition(" ms")[0]) > 0


@pytest.mark.parametrize(
    ("release", "words"),
    [
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, ("apt install", "MOK.der")),
        ({"ID": "fedora"}, ("dnf install", "akmods")),
        ({"ID": "manjaro", "ID_LIKE": "arch"}, ("pacman", "mok.pub")),
        ({"ID": "other"}, ("your distribution's", "mokutil")),
    ],
)
def test_the_fix_is_for_this_distribution_and_secure_boot(tmp_path, release, words):
    (tmp_path / "variable").write_bytes(b"\x06\0\0\0\x01")
    with patch("platform.freedesktop_os_release", lambda: release):
        with patch.object(remedies, "SECURE_BOOT", tmp_path / "variable"):
            assert all(word in " ".join(remedies.driver_steps()) for word in words)
        with patch.object(remedies, "SECURE_BOOT", tmp_path / "absent"):
            assert "mokutil" not in " ".join(remedies.driver_steps())


@pytest.mark.parametrize(
    ("system", "message", "words"),
    [
        ("win32", "'obs' backend: OBS Virtual Camera device not found! Did you install OBS?", "winget"),
        ("win32", "'obs' backend: virtual camera output could not be started", "Stop OBS's own"),
        (
            "darwin",
            "'obs' backend: OBS Virtual Camera is not installed in your system. Use it.",
            "30 or later",
        ),
    ],
)
def test_obs_faults_are_explained(system, message, words):
    with (
        patch("sys.platform", system),
        patch.object(virtual.pyvirtualcam, "Camera", side_effect=RuntimeError(message)),
    ):
        (finding,) = checks.virtual_camera()
    assert finding.level == "fault" and words in " ".join(finding.fix)


@on_linux
def test_starting_at_login_is_switched_on_and_off(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert "starts at login" in cli("autostart", "on").stdout
    command = (tmp_path / "autostart" / "declutter-cam.desktop").read_text().partition("Exec=")[2]
    assert "control page" in subprocess.check_output([*shlex.split(command), "--help"], text=True)
    assert "does not" in cli("autostart", "off").stdout and not any((tmp_path / "autostart").iterdir())


def test_an_odd_path_to_python_stays_one_argument():
    python = '/home/a b/100% $x"\\/python'
    assert rb'Exec="/home/a b/100%% \\$x\\"\\\\/python" -P' in autostart.desktop_entry(python)
    assert plistlib.loads(autostart.launch_agent(python))["ProgramArguments"][0] == python
