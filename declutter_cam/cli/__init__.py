"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import logging
import signal
import sys
from typing import Annotated

import typer

from declutter_cam.cli import calibration, generation, photos, profiles, running, system
from declutter_cam.errors import DeclutterError

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    running.ui,
    calibration.demo,
    calibration.calibrate,
    running.run,
    running.pause,
    running.resume,
    running.hide,
    running.unhide,
    running.stop,
    calibration.adjust,
    calibration.report,
    photos.edit,
    photos.saliency,
    generation.generate,
    generation.attention,
    generation.train,
    system.doctor,
    system.fetch,
    system.autostart,
):
    app.command()(command)
app.command(hidden=True)(calibration.gaze)
app.add_typer(profiles.app, name="profiles")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"declutter-cam {version('declutter-cam')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A virtual camera that quiets the few things in your room that pull eyes off your face.

    With no command, it starts the filter and opens its control page.
    """
    if context.invoked_subcommand is None:
        running.ui()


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
