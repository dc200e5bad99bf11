"""`declutter-cam profiles`: looking after saved profiles."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from declutter_cam.errors import DeclutterError

app = typer.Typer(help="List, show, rename, delete, export and import profiles.", rich_markup_mode=None)
Force = Annotated[bool, typer.Option("--force", help="Replace a profile or file that already exists.")]


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise DeclutterError(f"{path} already exists. Choose another name, or add --force to replace it.")


@app.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_()


@app.command("list")
def list_() -> None:
    """List the saved profiles, newest first."""
    from declutter_cam.profile import store

    for path in store.saved():
        try:
            profile = store.load(path)
            edits = sum(region.edit is not None for region in profile.regions)
            about = f"{profile.source_size[0]}x{profile.source_size[1]}, edits: {edits}"
        except DeclutterError:
            about = "cannot be read"
        print(f"{path.stem}\t{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}\t{about}")
    if not store.saved():
        print("No profiles yet. Make one with `declutter-cam calibrate`.")


@app.command()
def show(name: str, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show a profile's regions, scores and settings."""
    from rich.console import Console

    from declutter_cam.profile import store, summary

    path = store.existing(name)
    profile = store.load(path)
    background = profile.background.name if profile.background else None
    if as_json:
        print(json.dumps({**summary.as_json(profile), "blur": profile.blur, "background": background}))
        return
    print(f"{path}\nBlur: {profile.blur:g}\nBackground: {background or 'none'}")
    summary.print_table(profile, Console(markup=False, highlight=False))


@app.command()
def rename(old: str, new: str, force: Force = False) -> None:
    """Give a profile another name."""
    from declutter_cam.profile import store

    source, target = store.existing(old), store.locate(new)
    _check_free(target, force or (target.exists() and target.samefile(source)))
    store.move(source, target)
    print(f"Renamed {old} to {new}.")


@app.command()
def delete(name: str) -> None:
    """Delete a profile and its report."""
    from declutter_cam.profile import store

    store.delete(store.existing(name))
    print(f"Deleted {name}.")


@app.command()
def export(name: str, file: Path, force: Force = False) -> None:
    """Copy a profile, with its background, to a .dcam file."""
    from declutter_cam.files import check_output
    from declutter_cam.profile import store

    source = store.existing(name)
    file = file / source.name if file.is_dir() else file
    check_output(file, source)
    _check_free(file, force)
    store.save(store.load(source), file)
    print(f"Wrote {file}. It holds a picture of your unedited room, and perhaps of you: share it with care.")


@app.command("import")
def import_(file: Path, name: Annotated[str | None, typer.Argument()] = None, force: Force = False) -> None:
    """Add a .dcam file to the saved profiles, under NAME or its own name."""
    from declutter_cam.profile import store

    profile, target = store.load(file), store.locate(name or file.stem)
    _check_free(target, force)
    store.save(profile, target)
    print(f"Imported as {target.stem}.")
