"""What an installed copy holds, and the parts of it that other programs rely on."""

import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder
from PIL import Image

from declutter_cam import Clip
from tests.conftest import EXAMPLE, ROOT, cli, modules_loaded


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = (path for package in ("declutter_cam", "calibrate") for path in (ROOT / package).rglob("*.*"))
    wanted = {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}
    assert "declutter_cam/page/static/index.html" in wanted
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_help_loads_no_heavy_library():
    assert not {"numpy", "pydantic", "rich", "starlette"} & modules_loaded("--help")


def test_the_changelog_has_this_version():
    name, version = cli("--version").stdout.split()
    assert name == "declutter-cam" and f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_shell_completes_commands():
    asked = {"_DECLUTTER_CAM_COMPLETE": "complete_bash", "COMP_WORDS": "declutter-cam doc", "COMP_CWORD": "1"}
    assert cli(**asked).stdout.split() == ["doctor"]


def test_the_example_runs(example, tmp_path):
    Image.fromarray(example.view).save(tmp_path / "in.png")
    command = [sys.executable, ROOT / "examples" / "side_by_side.py", EXAMPLE, "in.png", "out.mp4"]
    assert "was matched" in subprocess.check_output(command, cwd=tmp_path, text=True)
    before, after = Clip(tmp_path / "out.mp4").first.y.reshape(540, 2, 960)[70:240, :, 705:835].std((0, 2))
    assert after < 0.3 * before
