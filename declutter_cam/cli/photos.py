"""The commands for single photos."""

import logging
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from declutter_cam.cli.options import progress_bar, share_option
from declutter_cam.errors import DeclutterError

log = logging.getLogger(__name__)


def edit(
    image: Path,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The picture to write.")],
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="White where to edit. Default: find the distractors.")
    ] = None,
    operator: Annotated[
        str, typer.Option(metavar="NAME", help="auto, recolor, warp, conv, gan or remove.")
    ] = "auto",
    target: Annotated[float, share_option("The saliency to aim for. 0 hides; more draws attention.")] = 0,
    target_map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A grey picture of the saliency to aim for, in place of --target."),
    ] = None,
) -> None:
    """Quiet the distractors in one photo. With --target, draw attention to a part of it."""
    import numpy as np
    from rich.console import Console

    from declutter_cam.files import check_output
    from declutter_cam.media.pictures import check_picture_name, read_map, read_picture, write_picture
    from declutter_cam.profile import stills, summary

    check_picture_name(output)
    check_output(output, image, mask, target_map)
    if target and (target_map or not mask):
        raise DeclutterError("--target needs a --mask to apply to, and cannot be combined with --target-map.")
    photo = read_picture(image)
    chosen = read_map(mask, photo) if mask else None
    aim = read_map(target_map, photo) if target_map else np.full((1, 1), target, np.float32)
    with progress_bar() as progress:
        progress("Loading the models", 0)
        from calibrate.photo import edit_photo

        result = edit_photo(
            photo, chosen, None if operator.lower() == "auto" else operator.lower(), aim, progress
        )
    write_picture(output, stills.edited(photo, result.regions, result.speaker))
    summary.print_table(result, Console(markup=False, highlight=False))
    log.info("Wrote %s.", output)


def saliency(
    images: list[Path], output: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the maps.")]
) -> None:
    """Predict where people look in each picture. Writes DIR/<stem>.png: grey, with its peak at 255."""
    from declutter_cam.files import check_output
    from declutter_cam.media.pictures import read_picture, unreadable, write_picture

    images = list(dict.fromkeys(images))
    stem, uses = Counter(path.stem.casefold() for path in images).most_common(1)[0]
    if uses > 1:
        raise DeclutterError(
            f"Several pictures are named {stem}, so their maps would collide. Run them separately."
        )
    for path in images:
        if not path.exists():
            raise unreadable(path, FileNotFoundError())
        check_output(output / f"{path.stem}.png", path)
    with progress_bar() as progress:
        from calibrate.saliency.referee import load_referee
        from calibrate.tensors import to_bytes

        for index, path in enumerate(images):
            progress("Predicting", index / len(images))
            photo = read_picture(path)
            write_picture(output / f"{path.stem}.png", to_bytes(load_referee().predict(photo)))
    log.info("Wrote %d maps to %s.", len(images), output)
