"""The commands of the live half: run, pause and resume."""

import logging
import sys
import time
from contextlib import ExitStack, closing, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from declutter_cam.cli.options import BackgroundFile, Blur, ProfileName, Source, parse_size, progress_bar
from declutter_cam.errors import DeclutterError

if TYPE_CHECKING:
    from declutter_cam.arrays import Size
    from declutter_cam.live.filter import Filter
    from declutter_cam.profile.watch import ProfileWatch

log = logging.getLogger(__name__)


def run(
    source: Source = None,
    profile: ProfileName = None,
    blur: Blur = None,
    background: BackgroundFile = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The output's size. Default: the source's.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a video or a picture instead of the virtual camera."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="The virtual camera to write to, if there are several.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Stop after this long.", show_default=False)] = float(
        "inf"
    ),
    always_on: Annotated[
        bool, typer.Option("--always-on", help="Keep the camera on while nobody watches.")
    ] = False,
) -> None:
    """Filter a camera or a file into the virtual camera, or into a file.

    With no --profile, the saved profile that fits the view is used. If none fits, the room is hidden.
    """
    # numba loads scipy's BLAS if it can. Nothing live uses it, and it costs a fifth of the start-up time.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    import cv2

    from declutter_cam.devices.discovery import is_file
    from declutter_cam.files import check_output
    from declutter_cam.live.filter import Filter
    from declutter_cam.media.video import Clip
    from declutter_cam.profile import store
    from declutter_cam.profile.watch import ProfileWatch

    cv2.setNumThreads(1)  # Worker threads would cost more CPU than they save.
    shape = parse_size(size) if size else None
    path = store.existing(profile) if profile else None
    if output:
        check_output(output, Path(source) if source and is_file(source) else None, background, path)
    watch = ProfileWatch(path)
    live = Filter(watch.profiles, blur=blur, background=Clip(background) if background else None)
    if output:
        _record(source, live, shape, output, seconds)
    else:
        _broadcast(source, live, watch, shape, device, seconds, always_on)


def _record(source: str | None, live: "Filter", size: "Size | None", output: Path, seconds: float) -> None:
    from fractions import Fraction

    from declutter_cam.devices.capture import RATE
    from declutter_cam.devices.discovery import find_camera, is_file
    from declutter_cam.devices.feeds import USUAL_SIZE, CameraFeed, timed
    from declutter_cam.media.pictures import SAVE_OPTIONS, write_picture
    from declutter_cam.media.video import Clip, check_video_name, video_writer

    still = output.suffix.lower() in SAVE_OPTIONS
    if not still:
        check_video_name(output)
    clip = Clip(Path(source)) if source and is_file(source) else None
    if clip:
        frames, rate, size = clip.once(), clip.rate, size or clip.first.size
    else:
        feed = CameraFeed(find_camera(source), size or USUAL_SIZE)
        frames, rate, size = timed(feed), Fraction(RATE), size or feed.size
    if still:
        write_picture(output, live.process(next(frames)[1].fitted(size)).to_rgb())
    else:
        with video_writer(output, size, rate) as write, progress_bar() as progress:
            try:
                for index, (moment, frame) in enumerate(takewhile(lambda each: each[0] <= seconds, frames)):
                    write(live.process(frame.fitted(size), moment), moment)
                    share = index / clip.count if clip and clip.count else 0
                    progress("Filtering" if clip else "Recording until Ctrl-C", share)
            except KeyboardInterrupt:
                if clip:  # Ctrl-C is how a recording ends, but it abandons the conversion of a file.
                    raise
    if live.failure:
        raise DeclutterError(
            f"Some frames of {output} are placeholders, because filtering failed: {live.failure}"
        )
    log.info("Wrote %s.", output)


def _broadcast(
    source: str | None,
    live: "Filter",
    watch: "ProfileWatch",
    size: "Size | None",
    device: str | None,
    seconds: float,
    always_on: bool,
) -> None:
    from declutter_cam.devices.control import Control
    from declutter_cam.devices.discovery import find_camera, is_file
    from declutter_cam.devices.feeds import USUAL_SIZE, CameraFeed, ClipFeed, Feed
    from declutter_cam.devices.loop import Loop
    from declutter_cam.devices.viewers import Viewers
    from declutter_cam.devices.virtual import VirtualCamera, find_device
    from declutter_cam.media.video import Clip

    if size and (size[0] % 2 or size[1] % 2):
        raise DeclutterError(f"Call apps cannot show {size[0]}x{size[1]}. Give an even width and height.")
    origin = Clip(Path(source)) if source and is_file(source) else find_camera(source)
    device = find_device(device)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        feed: Feed = (
            ClipFeed(origin)
            if isinstance(origin, Clip)
            else CameraFeed(origin, size or USUAL_SIZE, patient=True)
        )
        stack.callback(feed.release)
        if size is None:
            scale = min(1920 / max(feed.size), 1)
            width, height = (max(int(side * scale) // 2 * 2, 2) for side in feed.size)
            size = (
                USUAL_SIZE if sys.platform == "darwin" else (width, height)
            )  # Other sizes can turn green there.
        sink = stack.enter_context(closing(VirtualCamera(size, device)))
        control = stack.enter_context(closing(Control(feed.name)))
        viewers = (
            None
            if always_on or sys.platform != "linux"
            else stack.enter_context(closing(Viewers(sink.device)))
        )
        log.info('Ready: choose "%s" as the camera in your call. Ctrl-C stops.', sink.name)
        end = time.monotonic() + seconds
        Loop(feed, live, sink, watch, control, viewers.present if viewers else lambda: True).run(
            lambda: time.monotonic() > end
        )


def pause() -> None:
    """Release the camera and show a placeholder, until `resume`."""
    from declutter_cam.devices.control import RunningFilter

    RunningFilter().ask("pause")
    print("Paused.")


def resume() -> None:
    """Carry on after `pause`."""
    from declutter_cam.devices.control import RunningFilter

    RunningFilter().ask("resume")
    print("Resumed.")
