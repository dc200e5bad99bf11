"""The commands of the live half: those that start a filter, and those that steer it."""

import gc
import logging
import sys
import threading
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
    from declutter_cam.media.video import Clip
    from declutter_cam.session import Session

log = logging.getLogger(__name__)

OutputSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="The output's size. Default: the source's.")
]
Device = Annotated[str | None, typer.Option(help="The virtual camera to write to, if there are several.")]


def _tune() -> None:
    # numba loads scipy's BLAS if it can. Nothing live uses it, and it costs a fifth of the start-up time.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # Imports make many lasting objects, which the collector would keep revisiting.
    import cv2

    cv2.setNumThreads(1)  # Worker threads would cost more CPU than they save.


def _origin(source: str | None) -> "Clip | str | None":
    from declutter_cam.devices.discovery import is_file
    from declutter_cam.media.video import Clip

    return Clip(Path(source)) if source and is_file(source) else source


def run(
    source: Source = None,
    profile: ProfileName = None,
    blur: Blur = None,
    background: BackgroundFile = None,
    size: OutputSize = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a video or a picture instead of the virtual camera."),
    ] = None,
    device: Device = None,
    seconds: Annotated[float, typer.Option(min=0, help="Stop after this long.", show_default=False)] = float(
        "inf"
    ),
    always_on: Annotated[
        bool, typer.Option("--always-on", help="Keep the camera on while nobody watches.")
    ] = False,
) -> None:
    """Filter into the virtual camera or a file, with no page.

    With no --profile, the saved profile that fits the view is used. If none fits, the room is hidden.
    """
    _tune()
    from declutter_cam.devices.discovery import is_file
    from declutter_cam.files import check_output
    from declutter_cam.live.filter import Filter
    from declutter_cam.media.video import Clip
    from declutter_cam.profile import store
    from declutter_cam.profile.watch import ProfileWatch

    shape = parse_size(size) if size else None
    path = store.existing(profile) if profile else None
    if output:
        check_output(output, Path(source) if source and is_file(source) else None, background, path)
    watch = ProfileWatch(path)
    live = Filter(watch.profiles, blur=blur, background=Clip(background) if background else None)
    if output:
        _record(source, live, shape, output, seconds)
        return
    from declutter_cam.devices.feeds import ChosenFeed
    from declutter_cam.devices.outlet import Outlet, call_size
    from declutter_cam.session import Session

    feed = ChosenFeed(_origin(source), shape)
    with suppress(KeyboardInterrupt):
        feed.open()
        outlet = Outlet(shape or call_size(feed.size), device, always_on=always_on)
        if outlet.trouble:
            feed.release()
            raise DeclutterError(f"{outlet.trouble}\nTo write a file instead, give --output.")
        with closing(Session(feed, live, watch, outlet)) as session:
            session.run(seconds)


def _record(source: str | None, live: "Filter", size: "Size | None", output: Path, seconds: float) -> None:
    from fractions import Fraction

    from declutter_cam.devices.capture import RATE
    from declutter_cam.devices.discovery import find_camera
    from declutter_cam.devices.feeds import USUAL_SIZE, CameraFeed, timed
    from declutter_cam.media.pictures import SAVE_OPTIONS, write_picture
    from declutter_cam.media.video import Clip, check_video_name, video_writer

    still = output.suffix.lower() in SAVE_OPTIONS
    if not still:
        check_video_name(output)
    clip = origin if isinstance(origin := _origin(source), Clip) else None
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


def ui(
    source: Source = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    size: OutputSize = None,
    device: Device = None,
    at_login: Annotated[bool, typer.Option("--at-login", hidden=True)] = False,
) -> None:
    """Start the filter and open its control page. `declutter-cam` alone does the same.

    If a filter is already running, this opens that one's page.
    """
    _tune()
    import webbrowser

    from filelock import FileLock

    from declutter_cam.devices.control import RunningFilter
    from declutter_cam.files import data_folder, writing

    def show(address: str) -> threading.Thread:
        print(f"Control page: {address}", flush=True)
        # A browser that was not running yet may not return until it is closed.
        opener = threading.Thread(target=webbrowser.open, args=(address,), daemon=True)
        if not (no_browser or at_login):
            opener.start()
        return opener

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        with writing(data_folder()), FileLock(data_folder() / "starting.lock"):  # A double click starts one.
            try:
                running = RunningFilter()
            except DeclutterError:
                running = None
                session = stack.enter_context(closing(remembered_session(source, size, device, at_login)))
        if running is None:
            show(session.page_address())
            session.run()
            return
        ignored = " It keeps its own source, size and device." if source or size or device else ""
        log.info("declutter-cam is already running.%s", ignored)
        if (opener := show(running.ask("page").decode())).ident:
            opener.join(10)


def remembered_session(source: str | None, size: str | None, device: str | None, at_login: bool) -> "Session":
    """A session as the page left it. It starts with no camera, no driver and no good profile too."""
    from declutter_cam.devices.feeds import ChosenFeed
    from declutter_cam.devices.outlet import SEES_VIEWERS, Outlet, call_size
    from declutter_cam.live.filter import Filter
    from declutter_cam.profile import store
    from declutter_cam.profile.watch import ProfileWatch
    from declutter_cam.session import Session
    from declutter_cam.settings import load_settings

    settings, shape, chosen = load_settings(), parse_size(size) if size else None, None
    with suppress(DeclutterError):
        chosen = store.existing(settings.profile) if settings.profile else None
    watch = ProfileWatch(chosen, forgiving=True)
    live = Filter(watch.profiles)
    live.hide(settings.hidden)
    feed = ChosenFeed(_origin(source) if source else settings.camera, shape)
    if source:
        feed.open()
    elif not at_login:  # Opening a camera to learn its size lights it.
        with suppress(DeclutterError):
            feed.open()
    session = Session(feed, live, watch, Outlet(shape or call_size(feed.size), device))
    session.control.paused = at_login and not SEES_VIEWERS
    if session.outlet.trouble:
        log.warning(
            "%s The preview works without it, and the page says what to do.",
            session.outlet.trouble.splitlines()[0],
        )
    return session


def _ask(request: str, done: str) -> None:
    from declutter_cam.devices.control import RunningFilter

    RunningFilter().ask(request)
    print(done)


def pause() -> None:
    """Release the camera and show a placeholder, until `resume`."""
    _ask("pause", "Paused.")


def resume() -> None:
    """Carry on after `pause`."""
    _ask("resume", "Resumed.")


def hide() -> None:
    """Blur the whole room at once, until `unhide`."""
    _ask("hide", "The room is hidden.")


def unhide() -> None:
    """Show the room again after `hide`."""
    _ask("unhide", "The room is no longer hidden.")


def stop() -> None:
    """End the running filter."""
    _ask("stop", "Stopped.")
