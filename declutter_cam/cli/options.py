"""Options and displays that several commands share."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from declutter_cam.errors import DeclutterError

PROGRESS_FOR_PARENT = "DECLUTTER_CAM_JSON_PROGRESS"


def share_option(description: str) -> Any:
    return typer.Option(min=0, max=1, metavar="0..1", help=description)


Source = Annotated[
    str | None,
    typer.Option(
        metavar="SRC",
        help="A camera (index, path or part of its name), a video or a picture. Default: the first camera.",
    ),
]
ProfileName = Annotated[
    str | None, typer.Option(metavar="P", help="A profile's name, or a path ending in .dcam.")
]
Blur = Annotated[
    float | None, share_option("0 is none, 0.5 is a call app's usual blur, 1 leaves patches of colour.")
]
BackgroundFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A picture or video to show as the room.")
]


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})[x×](\d{1,5})", text.strip(), re.IGNORECASE)
    if not match or not all(16 <= int(side) <= 7680 for side in match.groups()):
        raise DeclutterError(
            f"{text!r} is not a size. Give WIDTHxHEIGHT, such as 1280x720, from 16 to 7680 a side."
        )
    return int(match[1]), int(match[2])


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on stderr; when that is not a terminal, a line for each stage; for the page, lines of JSON."""
    if os.environ.get(PROGRESS_FOR_PARENT):
        yield lambda doing, share: print(json.dumps({"doing": doing, "share": float(share)}), file=sys.stderr)
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=1)

        def update(doing: str, share: float) -> None:
            if not console.is_terminal and doing != bar.tasks[0].description:
                console.print(f"{share:4.0%} {doing}", highlight=False)
            bar.update(task, description=doing, completed=share)

        yield update
