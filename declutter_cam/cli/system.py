"""The commands that look after the machine: doctor, fetch and autostart."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from declutter_cam.doctor.checks import Finding

log = logging.getLogger(__name__)

COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


def _models() -> "Iterator[Finding]":
    from calibrate import hub
    from declutter_cam.doctor.checks import Finding

    if missing := sum(model.megabytes for model in hub.CALIBRATION if not model.on_disk):
        text = f"The first calibration will download {missing} MB."
        yield Finding("Models", "note", text, ("To do that now, run `declutter-cam fetch`.",))
    else:
        yield Finding("Models", "ok", "Calibration's are on disk.")


def _torch() -> "Iterator[Finding]":
    from declutter_cam.doctor import checks

    try:
        from calibrate import demo, tensors
        from calibrate.gazefusion.models import defaults_on_disk
    except (ImportError, OSError) as error:
        fix = "Reinstall declutter-cam in a new virtual environment."
        yield checks.Finding("Calibration", "fault", f"Its libraries do not load: {error}", (fix,))
        return
    absent = "Generation's are optional, and not on disk. `declutter-cam fetch --generation` gets them."
    yield checks.Finding("Models", "ok", "Generation's are on disk." if defaults_on_disk() else absent)
    yield checks.Finding(
        "Calibration", "ok", f"PyTorch loads, and will use the {tensors.device().type.upper()}."
    )
    yield from checks.frame_cost(demo.frames())


def doctor(as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False) -> None:
    """Check the set-up, and print the fix for each fault."""
    import cv2

    from declutter_cam.doctor import checks

    cv2.setNumThreads(1)
    findings = []
    devices = chain(checks.cameras(), checks.virtual_camera(), checks.secure_boot())
    for finding in chain(devices, checks.profiles(), checks.at_login(), _models(), _torch()):
        findings.append(finding)
        if not as_json:
            level = typer.style(f"{finding.level:<5}", fg=COLOURS[finding.level], bold=True)
            typer.echo(f"\n{'':<23}".join([f"{level}  {finding.topic:<15} {finding.text}", *finding.fix]))
    faults = sum(finding.level == "fault" for finding in findings)
    verdict = f"\nFaults to fix: {faults}." if faults else "\nReady for a call."
    print(json.dumps([asdict(finding) for finding in findings]) if as_json else verdict)
    raise typer.Exit(1 if faults else 0)


def fetch(
    generation: Annotated[
        bool, typer.Option("--generation", help="Also the models of `generate`, which take several GB.")
    ] = False,
) -> None:
    """Download the models now, so that everything works offline."""
    from calibrate import hub

    for model in hub.CALIBRATION:
        model.folder()
    if generation:
        from calibrate.gazefusion.models import fetch_defaults

        fetch_defaults()
    log.info("The models for calibration%s are on disk.", " and generation" if generation else "")


def autostart(
    switch: Annotated[Literal["on", "off"] | None, typer.Argument(metavar="[on|off]")] = None,
) -> None:
    """Start the filter at login. The camera stays off until it is needed. Alone, it tells which is set."""
    from declutter_cam import autostart as login
    from declutter_cam.devices.outlet import SEES_VIEWERS

    if switch:
        login.switch(switch == "on")
    waking = "until a call app opens it" if SEES_VIEWERS else "until you resume it, in its page or by command"
    on = f"declutter-cam starts at login. The camera stays off {waking}."
    print(on if login.is_on() else "declutter-cam does not start at login.")
