"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import logging
import signal
import sys
from typing import Annotated

import typer

from declutter_cam.cli import calibration, photos, profiles, running
from declutter_cam.errors import DeclutterError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    calibration.demo,
    calibration.calibrate,
    running.run,
    running.pause,
    running.resume,
    calibration.adjust,
    calibration.report,
    photos.edit,
    photos.saliency,
):
    app.command()(command)
app.add_typer(profiles.app, name="profiles")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"declutter-cam {version('declutter-cam')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A virtual camera that quiets the few things in your room that pull eyes off your face."""


class _Stderr(logging.Handler):
    """Looks the stream up for each message, since a progress bar swaps it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    for package in ("declutter_cam", "calibrate"):
        logging.getLogger(package).handlers = [_Stderr()]
        logging.getLogger(package).setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="declutter-cam")
    except DeclutterError as error:
        sys.exit(f"Error: {error}")
