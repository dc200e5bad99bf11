"""All that the page shows, as one JSON object."""

import os
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from declutter_cam import autostart
from declutter_cam.arrays import Array
from declutter_cam.devices.discovery import real_cameras
from declutter_cam.devices.virtual import EXPECTED_NAME
from declutter_cam.live.filter import Filter
from declutter_cam.page import gallery
from declutter_cam.page.actions import Actions
from declutter_cam.page.gaze import Gaze
from declutter_cam.profile import store, summary
from declutter_cam.profile.model import Profile, Region
from declutter_cam.session import Session

METER_SECONDS = 2.0


def setup() -> dict[str, Any]:
    """What costs too much to look up twice a second."""
    cameras = real_cameras()
    names = [camera.name for camera in cameras]
    return {
        "cameras": [
            {"name": each.name, "id": each.name if names.count(each.name) == 1 else str(each.index)}
            for each in cameras
        ],
        "atLogin": autostart.is_on(),
    }


def _outlines(region: Region, matrix: Array) -> list[list[list[float]]]:
    contours, _ = cv2.findContours(
        region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=region.box[:2]
    )
    shapes = (cv2.approxPolyDP(contour, 1.5, True).astype(float) for contour in contours)
    return [np.round(cv2.perspectiveTransform(shape, matrix)[:, 0], 3).tolist() for shape in shapes]


def _objects(profile: Profile, matrix: Array | None) -> list[dict[str, Any]]:
    """`matrix` maps the plate to shares of the picture's sides, or is None if the profile does not fit."""
    return [
        {
            "number": number,
            "key": f"{region.box} {region.saliency}",
            "choice": region.choice,
            "best": region.best,
            "strength": region.strength,
            "whyLeft": None if region.choice else summary.why_left(region),
            "outlines": [] if matrix is None else _outlines(region, matrix),
            "candidates": [
                {"name": name, "drop": 1 - each.score / max(region.saliency, 1e-9), "flaw": each.flaw}
                for name, each in sorted(
                    region.candidates.items(), key=lambda item: (bool(item[1].flaw), item[1].score)
                )
            ],
        }
        for number, region in enumerate(profile.regions, 1)
    ]


def _look(live: Filter, profile: Profile) -> dict[str, Any]:
    choices = live.choices
    saved = profile.background.name if profile.background and not choices.blur else None
    return {
        "blur": profile.blur if choices.blur is None else choices.blur,
        "background": Path(choices.background.name).name if choices.background else saved,
    }


def _files(paths: dict[str, Path]) -> list[dict[str, str]]:
    stamps = store.stamps(paths.values())
    return [
        {"name": name, "title": path.stem, "stamp": str(stamps.get(path))} for name, path in paths.items()
    ]


class Meter:
    """Frames a second, and this process's share of the whole processor, over the last few seconds."""

    def __init__(self, session: Session) -> None:
        self._monitor = session.monitor
        self._mark = self._now()
        self._reading: dict[str, float | None] = {"fps": None, "cpu": None}

    def _now(self) -> Array:
        return np.array([time.monotonic(), time.process_time(), self._monitor.count])

    def read(self) -> dict[str, float | None]:
        seconds, used, frames = ((now := self._now()) - self._mark).tolist()
        if seconds > METER_SECONDS:
            self._mark = now
            recent = seconds < 3 * METER_SECONDS  # A longer gap means that the page was closed.
            figures = {"fps": frames / seconds, "cpu": used / seconds / (os.cpu_count() or 1)}
            self._reading = {name: value if recent else None for name, value in figures.items()}
        return self._reading


def describe(actions: Actions, gaze: Gaze, meter: Meter, *, heat_shown: bool) -> dict[str, Any]:
    session, feed, library = actions.session, actions.session.feed, actions.library
    live, outlet, (room, profile) = session.filter, session.outlet, library.current()
    placement = live.placement if room else None
    to_shares = np.diag([1 / outlet.size[0], 1 / outlet.size[1], 1])
    return {
        "size": outlet.size,
        "paused": session.control.paused,
        "hidden": live.choices.hidden,
        "guided": actions.guided,
        "showing": session.monitor.latest is not None,
        "fit": live.state,
        "failure": str(live.failure) if live.state == "failed" else None,
        "camera": {
            "name": Path(feed.name).name if feed.is_file else feed.name,
            "id": None if feed.is_file else str(feed.origin),
            "trouble": feed.trouble,
        },
        "outlet": {
            "name": outlet.camera.name if outlet.camera else EXPECTED_NAME,
            "trouble": outlet.trouble.splitlines(),
            "viewed": outlet.viewed,
        },
        **meter.read(),
        "room": room,
        "chosen": library.chosen,
        "rooms": sorted(_files(library.paths()), key=lambda each: each["title"].casefold()),
        "objects": _objects(profile, to_shares @ placement.matrix if placement else None),
        **_look(live, profile),
        "backgrounds": _files(gallery.paths()),
        "uploadLimit": store.MAX_BACKGROUND_BYTES,
        "history": actions.history.describe(),
        "job": actions.job.describe() if actions.job else None,
        # Until there is a profile, the model may not be on disk, so it is loaded only when asked for.
        "gaze": gaze.tend(allowed=not actions.working and (bool(room) or heat_shown), heat_shown=heat_shown),
    }
