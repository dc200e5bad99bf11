"""Refit the maps of the prompt library: `python -m calibrate.training.library PHOTOS_FOLDER`.

Each entry is named by its photo's path inside that folder. Its caption is model-labelled.
"""

import json
from pathlib import Path

import typer

from calibrate.gazefusion.correction import LIBRARY, SHELF, as_spots
from calibrate.saliency.referee import load_referee
from declutter_cam.media.pictures import read_picture


def main(photos: Path) -> None:
    lines = []
    for name, entry in SHELF.validate_json(LIBRARY.read_bytes()).items():
        fitted = as_spots(load_referee().predict(read_picture(photos / name), (64, 48)))
        text = fitted.replace(reference=entry.reference).model_dump_json()
        rounded = json.loads(text, parse_float=lambda number: round(float(number), 5))
        lines.append(f"{json.dumps(name)}: {json.dumps(rounded)}")
    LIBRARY.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    typer.run(main)
