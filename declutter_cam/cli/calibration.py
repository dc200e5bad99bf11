"""The commands that make and change profiles."""

import json
import logging
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from declutter_cam.cli.options import (
    BackgroundFile,
    Blur,
    ProfileName,
    Source,
    parse_size,
    progress_bar,
    share_option,
)
from declutter_cam.errors import DeclutterError

if TYPE_CHECKING:
    from declutter_cam.arrays import Array
    from declutter_cam.profile.model import Profile

log = logging.getLogger(__name__)


def calibrate(
    source: Source = None,
    profile: ProfileName = None,
    threshold: Annotated[float, share_option("The saliency above which something is a distractor.")] = 0.15,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")] = False,
    size: Annotated[str, typer.Option(metavar="WxH", help="The mode to ask a camera for.")] = "1280x720",
) -> None:
    """Find what pulls the eye in the room, and save the best edits.

    Sit as you do in calls, and lean to each side so that the room behind you shows. An empty room works too.
    """
    from declutter_cam.devices.discovery import is_file
    from declutter_cam.files import check_output
    from declutter_cam.profile import store, summary

    path = store.locate(profile) if profile else None
    if path:
        for output in (path, store.report_path(path)):
            check_output(output, Path(source) if source and is_file(source) else None)
    with progress_bar() as progress:
        progress("Watching the room", 0)
        frames = _watch(source, parse_size(size))
        progress("Loading the models", 0.05)
        from calibrate import room

        made = room.calibrate(frames, threshold, progress)
        path = path or _default_path(made)
        with suppress(DeclutterError):  # A new calibration keeps the old one's settings.
            made = made.with_look_of(store.load(path))
        progress("Saving", 1)
        store.save(made, path)
        _write_report(made, store.report_path(path))
    if as_json:
        print(json.dumps(summary.as_json(made)))
    else:
        _show(made)
    log.info("Saved %s. See the edits in %s.", path, store.report_path(path))


def _watch(source: str | None, size: tuple[int, int]) -> "list[Array]":
    from declutter_cam.devices.control import RunningFilter
    from declutter_cam.devices.discovery import find_camera, is_file
    from declutter_cam.devices.feeds import CameraFeed, Feed, timed
    from declutter_cam.media import sampling
    from declutter_cam.media.video import Clip

    if source and is_file(source):
        return list(sampling.sample(Clip(Path(source)).once(), sampling.CLIP_SECONDS))
    feed: Feed | None = None
    with suppress(DeclutterError):
        feed = RunningFilter()
    if feed is None or (source and find_camera(source).name != feed.name):
        feed = CameraFeed(find_camera(source), size)
    try:
        settled = (timed_frame for timed_frame in timed(feed) if timed_frame[0] > sampling.EXPOSURE_SECONDS)
        return list(sampling.sample(settled, sampling.CAMERA_SECONDS))
    finally:
        feed.release()


def _default_path(made: "Profile") -> Path:
    """The unnamed profile of the same room, or else a new name: another room's profile is never replaced."""
    from declutter_cam.frame import Frame
    from declutter_cam.live.alignment import Landmarks, View
    from declutter_cam.profile import store

    view = View(Frame.from_rgb(made.view), made.speaker)
    for path in store.saved():
        with suppress(DeclutterError):
            if re.fullmatch(r"default|room-\d+", path.stem) and Landmarks(store.load(path)).locate(view):
                return path
    return store.unused()


def _chosen(profile: str | None) -> Path:
    from declutter_cam.profile import store

    return store.existing(profile or next((path.stem for path in store.saved()), "default"))


def _write_report(profile: "Profile", path: Path) -> None:
    from calibrate.report import draw_report
    from declutter_cam.media.pictures import write_picture

    write_picture(path, draw_report(profile), private=True)


def _show(profile: "Profile") -> None:
    from rich.console import Console

    from declutter_cam.profile import summary

    summary.print_table(profile, Console(markup=False, highlight=False))


def adjust(
    profile: ProfileName = None,
    keep: Annotated[list[int] | None, typer.Option(metavar="N", help="Leave region N as it is.")] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="X,Y[,W,H]", help="Hide the object at a point, or in a box.")
    ] = None,
    use: Annotated[
        list[str] | None, typer.Option(metavar="N=OPERATOR", help="Force an operator on region N, or auto.")
    ] = None,
    strength: Annotated[
        list[str] | None,
        typer.Option(metavar="[N=]0..1", help="How strongly region N, or every region, is edited."),
    ] = None,
    blur: Blur = None,
    background: BackgroundFile = None,
    no_background: Annotated[
        bool, typer.Option("--no-background", help="Forget the saved background.")
    ] = False,
) -> None:
    """Change a profile's regions, blur or background.

    Nothing else is redone. The default is the newest profile.
    A running filter picks the change up within a second.
    """
    from declutter_cam.media.video import Clip
    from declutter_cam.profile import adjust as changes
    from declutter_cam.profile import store

    path = _chosen(profile)
    current = store.load(path)
    spots = [_spot(text, current.source_size) for text in hide or ()]
    for number in keep or ():
        current = changes.keep(current, number)
    for text in use or ():
        match = _parsed(r"(\d+)=(\w+)", text, "--use 2=recolor")
        current = changes.use(current, int(match[1]), match[2].lower())
    for text in strength or ():
        match = _parsed(r"(?:(\d+)=)?(\d*\.?\d+)", text, "--strength 2=0.5")
        for number in [int(match[1])] if match[1] else range(1, len(current.regions) + 1):
            current = changes.set_strength(current, number, float(match[2]))
    if blur is not None:
        current = current.replace(blur=blur)
    if background:
        Clip(background)  # Refuse now what could not be played later.
    if background or no_background:
        current = current.replace(background=store.embed_background(background) if background else None)
    if spots:
        with progress_bar() as progress:
            from calibrate import room

            current = room.hide(current, spots, progress)
            _write_report(current, store.report_path(path))
    store.save(current, path)
    _show(current)


def _parsed(pattern: str, text: str, example: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text.replace(" ", ""))
    if not match:
        raise DeclutterError(f"Could not understand {text!r}. Write it like this: {example}.")
    return match


def _spot(text: str, size: tuple[int, int]) -> tuple[int, ...]:
    match = _parsed(
        r"(\d+),(\d+)(?:,([1-9]\d*),([1-9]\d*))?", text, "--hide 640,200 or --hide 600,150,80,100"
    )
    spot = tuple(int(number) for number in match.groups() if number)
    if spot[0] >= size[0] or spot[1] >= size[1]:
        raise DeclutterError(f"{text} is outside the picture. Give pixels of its {size[0]}x{size[1]}.")
    return spot


def report(
    profile: ProfileName = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: beside the profile.")] = None,
) -> None:
    """Draw a profile's report again. It shows before, after, heat maps and every candidate."""
    from declutter_cam.files import check_output
    from declutter_cam.media.pictures import check_picture_name
    from declutter_cam.profile import store

    path = _chosen(profile)
    output = output or store.report_path(path)
    check_picture_name(output)
    check_output(output, path)
    _write_report(store.load(path), output)
    log.info("Wrote %s.", output)


def gaze() -> None:
    """For the control page: answer each line of JSON on stdin with where eyes go in its pictures."""
    from calibrate.gaze import answer

    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)


def demo(
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")] = Path("demo"),
) -> None:
    """Make a before/after video of a built-in scene. It needs no camera or driver."""
    from declutter_cam.files import check_output
    from declutter_cam.profile import store

    video, path = output / "before_after.mp4", output / "demo.dcam"
    check_output(video)
    with progress_bar() as progress:
        progress("Loading the models", 0)
        from calibrate import demo as scene

        made = scene.run_demo(video, progress)
        store.save(made, path)
        _write_report(made, store.report_path(path))
    _show(made)
    print(f"Watch {video}. Every candidate is in {store.report_path(path)}.")
