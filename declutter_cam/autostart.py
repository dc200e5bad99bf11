"""Starting at login, by each system's own means. None needs administrator rights."""

import plistlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from declutter_cam.files import replacing, writing

NAME = "declutter-cam"
ARGUMENTS = ("-P", "-m", "declutter_cam", "ui", "--at-login")
RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def desktop_entry(python: str) -> bytes:
    """The Desktop Entry Specification escapes twice: once for quoting, and once for any string."""
    quoted = (
        re.sub(r'(["`$\\])', r"\\\1", python).replace("\\", "\\\\").replace("%", "%%").replace("\n", r"\n")
    )
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=Declutter Cam",
        f'Exec="{quoted}" {" ".join(ARGUMENTS)}',
    )
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")


def launch_agent(python: str) -> bytes:
    # launchd throttles the processor and the disk of any job that is not Interactive.
    job = {
        "Label": NAME,
        "ProgramArguments": [python, *ARGUMENTS],
        "RunAtLoad": True,
        "ProcessType": "Interactive",
    }
    return plistlib.dumps(job)


def _file() -> tuple[Path, bytes]:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist", launch_agent(sys.executable)
    return user_config_path() / "autostart" / f"{NAME}.desktop", desktop_entry(sys.executable)


def is_on() -> bool:
    if sys.platform == "win32":
        import winreg

        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            return bool(winreg.QueryValueEx(key, NAME))
        return False
    return _file()[0].exists()


def switch(on: bool) -> None:
    if sys.platform == "win32":
        import winreg

        command = subprocess.list2cmdline([Path(sys.executable).with_name("pythonw.exe"), *ARGUMENTS])
        with writing(Path(RUN_KEY)), winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            if on:
                winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, command)
            elif is_on():
                winreg.DeleteValue(key, NAME)
        return
    path, content = _file()
    if on:
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    else:
        with writing(path):
            path.unlink(missing_ok=True)
