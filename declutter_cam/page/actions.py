"""Everything that the page can ask for. Each action is a method, called with the fields of a JSON object."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import cv2
import numpy as np
from pydantic import Field, validate_call

from declutter_cam import autostart
from declutter_cam.devices.discovery import find_camera
from declutter_cam.errors import DeclutterError
from declutter_cam.media.video import Clip
from declutter_cam.page import gallery
from declutter_cam.page.history import History, together
from declutter_cam.page.jobs import Job, Kind
from declutter_cam.page.library import Library
from declutter_cam.profile import adjust, store
from declutter_cam.profile.model import Profile, Share
from declutter_cam.session import Session
from declutter_cam.settings import load_settings, remember
from declutter_cam.spots import Spots

Method = TypeVar("Method", bound=Callable[..., Any])
Prompt = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]
Points = Annotated[list[tuple[Share, Share]], Field(min_length=1, max_length=2)]
ACTIONS: dict[str, Callable[..., Any]] = {}


def action(method: Method) -> Method:
    ACTIONS[method.__name__] = validate_call(method)
    return method


class Actions:
    """A `room` is a profile's name. Actions carry it, so that none lands on one that just took over."""

    def __init__(self, session: Session) -> None:
        self.session, self.library, self.history = session, Library(session), History()
        self.job: Job | None = None
        self.guided = load_settings().guided
        self._lock = threading.RLock()

    def perform(self, name: str, fields: dict[str, Any]) -> None:
        if name in ("cancel", "hide", "pause"):  # These must not queue behind a slow save.
            ACTIONS[name](self, **fields)
        else:
            with self._lock:
                ACTIONS[name](self, **fields)

    @property
    def working(self) -> Kind | None:
        return self.job.kind if self.job and self.job.status == "running" else None

    @action
    def pause(self, on: bool) -> None:
        self.session.control.paused = on

    @action
    def hide(self, on: bool) -> None:
        self.session.hide(on)

    @action
    def quit(self) -> None:
        self.session.stop()

    @action
    def finish_guide(self) -> None:
        self.guided = True
        remember(guided=True)

    @action
    def start_at_login(self, on: bool) -> None:
        autostart.switch(on)

    @action
    def choose_camera(self, camera: str) -> None:
        find_camera(camera)
        self.session.feed.origin = camera
        remember(camera=camera)

    @action
    def undo(self) -> None:
        self.history.step(back=True)

    @action
    def redo(self) -> None:
        self.history.step(back=False)

    def _change(
        self,
        room: str,
        label: str,
        change: Callable[[Profile], Profile],
        slider: object = None,
        moving: bool = False,
    ) -> None:
        path = self.library.path(room)
        changed = change(self.library.load(path))
        if moving:
            self.library.show(path, changed)
        else:
            self.history.record(label, self.library.put(path, changed), slider)

    @action
    def edit(self, room: str, region: int, operator: str | None) -> None:
        """None keeps the object as it is."""
        if operator is None:
            self._change(room, f"keeping object {region}", lambda old: adjust.keep(old, region))
        else:
            self._change(room, f"the edit of object {region}", lambda old: adjust.use(old, region, operator))

    @action
    def strength(self, room: str, region: int, value: Share, moving: bool = False) -> None:
        label = f"the strength of object {region}"
        self._change(room, label, lambda old: adjust.set_strength(old, region, value), (room, region), moving)

    @action
    def blur(self, room: str, value: Share, moving: bool = False) -> None:
        self._change(room, "the blur", lambda old: old.replace(blur=value), room, moving)
        self.session.filter.change(blur=None)

    @action
    def background(self, room: str, name: str | None) -> None:
        chosen = None if name is None else store.embed_background(gallery.path(name))
        self._change(room, "the background", lambda old: old.replace(background=chosen))
        self.session.filter.change(background=None, **({"blur": None} if chosen else {}))

    def add_background(self, name: str, content: bytes) -> None:
        with self._lock:
            self.background(self.library.current()[0], gallery.add(name, content))

    @action
    def delete_background(self, name: str) -> None:
        self.history.record(f"deleting {name}", gallery.put(gallery.path(name), None))

    @action
    def choose_room(self, room: str | None) -> None:
        """None lets the filter pick whichever fits."""
        path = self.library.path(room) if room else None
        if path:
            self.library.load(path)
        self.history.record("the choice of profile", self.library.choose(path))

    @action
    def rename_room(self, room: Annotated[str, Field(min_length=1)], name: str) -> None:
        target = store.named(name.strip())
        self.history.record(f"renaming {room}", self.library.rename(self.library.path(room), target))

    @action
    def delete_room(self, room: Annotated[str, Field(min_length=1)]) -> None:
        self.history.record(f"deleting {room}", self.library.delete(self.library.path(room)))

    def _start(self, kind: Kind, work: Callable[[Job, Path], Any]) -> None:
        if self.working:
            raise DeclutterError("Something else is being worked out. Wait for it, or cancel it.")
        self.job = Job(self.job.number + 1 if self.job else 1, kind, work)

    @action
    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    @action
    def calibrate(self, room: str | None = None) -> None:
        """Replace the regions of `room`, or with None make a new profile."""
        if self.session.control.paused or not self.session.monitor.latest:
            raise DeclutterError(
                "Calibration needs the camera's picture. Resume, or choose a camera that works."
            )
        replaced, origin = self.library.path(room) if room else None, self.session.feed.origin

        def work(job: Job, scratch: Path) -> int:
            made = scratch / "made.dcam"
            job.command(
                "calibrate",
                "--profile",
                made,
                *([f"--source={origin.name}"] if isinstance(origin, Clip) else []),
            )
            with self._lock:
                # The blur and background carry over, so that the call sees no more than before.
                path, look = replaced or store.unused(), self.library.current()[1]
                profile = store.load(made).with_look_of(look)
                undo = self.library.put(path, profile)
                if self.library.chosen is not None:
                    undo = together(undo, self.library.choose(path))
                self.history.record("the calibration", undo)
                store.move_report(made, path)
            return len(profile.regions)

        self._start("calibrate", work)

    @action
    def outline(self, room: str, points: Points) -> None:
        """Hide the object at one point, or in the box between two. Points are shares of the picture."""
        placement, path = self.session.filter.placement, self.library.path(room)
        if placement is None:
            raise DeclutterError("No profile fits this view, so there is nothing to add to. Calibrate first.")
        before = self.library.load(path)
        on_plate = cv2.perspectiveTransform(
            np.array([points]) * self.session.outlet.size, np.linalg.inv(placement.matrix)
        )[0]
        corners = np.clip(
            on_plate / before.size * before.source_size, 0, np.subtract(before.source_size, 1)
        ).astype(int)
        spot = [*corners.min(0), *(np.ptp(corners, 0) + 1 if len(points) > 1 else ())]

        def work(job: Job, scratch: Path) -> int:
            copy = scratch / "copy.dcam"
            store.save(before, copy)
            job.command("adjust", "--profile", copy, "--hide", ",".join(map(str, spot)))
            with self._lock:
                after = adjust.merged(before, store.load(copy), self.library.load(path))
                self.history.record("hiding an object", self.library.put(path, after))
                store.move_report(copy, path)
            return len(after.regions)

        self._start("outline", work)

    def _attention(self, spots: Spots | None, scratch: Path) -> list[object]:
        """The options that tell generation where the speaker sits and where eyes should go."""
        options: list[object] = ["--size", "{}x{}".format(*self.session.outlet.size)]
        with suppress(DeclutterError):
            if room := self.library.current()[0]:
                options += ["--profile", self.library.path(room).absolute()]
        if spots:
            (scratch / "spots.json").write_text(spots.model_dump_json())
            options += ["--attention", scratch / "spots.json"]
        return options

    @action
    def generate(
        self,
        prompt: Prompt,
        spots: Spots | None = None,
        seconds: Annotated[int, Field(ge=0, le=10)] = 0,
        seed: Annotated[int, Field(ge=0, lt=2**31)] = 0,
    ) -> None:
        def work(job: Job, scratch: Path) -> None:
            made = scratch / ("made.mp4" if seconds else "made.jpg")
            options = [*self._attention(spots, scratch), *(["--seconds", seconds] if seconds else [])]
            job.command("generate", *options, "--seed", seed, "--output", made, "--", prompt)
            self.add_background(prompt + made.suffix, made.read_bytes())

        self._start("generate", work)

    @action
    def suggest(self, prompt: Prompt, spots: Spots | None = None) -> None:
        """The paper's correction of `spots` to suit the prompt; with none, the default spots for the seat."""

        def work(job: Job, scratch: Path) -> Any:
            options = [*self._attention(spots, scratch), *(["--correct"] if spots else [])]
            return json.loads(job.command("attention", *options, "--json", "--", prompt))

        self._start("suggest", work)
