"""The commands that generate backgrounds."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from declutter_cam.cli.options import ProfileName, parse_size, progress_bar
from declutter_cam.errors import DeclutterError

if TYPE_CHECKING:
    from calibrate.gazefusion.backgrounds import Wish

log = logging.getLogger(__name__)

USUAL_SECONDS, MOST_SECONDS, MOST_PIXELS = 4.0, 30.0, 3840 * 2160
MODEL_VARIABLE = "DECLUTTER_CAM_DIFFUSION_MODEL"
Attention = Annotated[
    Path | None,
    typer.Option(
        metavar="MAP",
        help="A grey picture, a .json file of spots or a reference video. Default: clear of you.",
    ),
]
Suppress = Annotated[
    list[str] | None,
    typer.Option(metavar="X,Y,W,H[,KEEP]", help="A box, in shares of the picture, to keep eyes out of."),
]
Correct = Annotated[bool, typer.Option("--correct", help="Reshape the map to suit the prompt.")]
Degrees = Annotated[
    float | None,
    typer.Option("--field-of-view", min=5, max=170, metavar="DEGREES", help="How wide the display looks."),
]
PictureSize = Annotated[str, typer.Option(metavar="WxH", help="The output's size.")]


def _profile_path(name: str | None) -> Path | None:
    from declutter_cam.profile import store

    return store.existing(name) if name else next(iter(store.saved()), None)


def _box(text: str) -> list[float]:
    fits = re.fullmatch(r"\d*\.?\d+(,\d*\.?\d+){3,4}", text.replace(" ", ""))
    values = [float(part.replace(" ", "")) for part in text.split(",")] if fits else []
    if not values or max(values) > 1 or not min(values[2:4]):
        raise DeclutterError(
            f"Could not understand {text!r}. Give shares from 0 to 1, like this: --suppress 0.6,0,0.4,0.5."
        )
    return values


def _wish(
    prompt: str,
    size: str,
    attention: Path | None,
    profile: str | None,
    suppress: list[str] | None,
    correct: bool,
    degrees: float | None,
) -> "Wish":
    from declutter_cam.profile import store

    shape, boxes, path = parse_size(size), [_box(text) for text in suppress or ()], _profile_path(profile)
    if shape[0] * shape[1] > MOST_PIXELS:
        raise DeclutterError(
            f"{size} is past the limit of 3840x2160 for a background. Give a smaller --size."
        )
    if attention and not attention.is_file():
        raise DeclutterError(f"{attention} does not exist. Check the path.")
    room = store.load(path) if path and not attention else None
    from calibrate.gazefusion.backgrounds import Wish
    from calibrate.gazefusion.maps import Quiet

    return Wish(prompt, shape, attention, room, tuple(Quiet(*box) for box in boxes), correct, degrees)


def generate(
    prompt: str,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The picture or video to write.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="ID_OR_DIR", envvar=MODEL_VARIABLE, help="A Stable Diffusion folder or hub id."),
    ] = None,
    controlnet: Annotated[
        str | None,
        typer.Option(
            metavar="PATH_OR_ID", help="gazefusion-sd21.ckpt, or a saliency ControlNet's folder or id."
        ),
    ] = None,
    attention: Attention = None,
    profile: ProfileName = None,
    suppress: Suppress = None,
    correct: Correct = False,
    degrees: Degrees = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, max=MOST_SECONDS, help="The loop's length. Default for a video: 4.")
    ] = None,
    size: PictureSize = "1280x720",
    steps: Annotated[int | None, typer.Option(min=1, max=500, help="Default: what suits the model.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="One seed gives one result.")] = 0,
    steering: Annotated[
        float, typer.Option(min=0, max=3, help="The strength of saliency guidance; 0 is none.")
    ] = 1.0,
    prompt_weight: Annotated[
        float | None,
        typer.Option(min=1, max=30, help="Classifier-free guidance. Default: what suits the model."),
    ] = None,
    remember: Annotated[bool, typer.Option("--remember", help="Make it the profile's background.")] = False,
) -> None:
    """Generate a picture or a seamless loop whose points of interest stay clear of the speaker."""
    from declutter_cam.files import check_output
    from declutter_cam.media.pictures import SAVE_OPTIONS
    from declutter_cam.media.video import check_video_name
    from declutter_cam.profile import store

    if output.suffix.lower() not in SAVE_OPTIONS:
        check_video_name(output)
        seconds = seconds or USUAL_SECONDS
    elif seconds:
        raise DeclutterError(
            f"{output.name} is a picture, so it cannot loop. End it with .mp4, or drop --seconds."
        )
    check_output(output, attention)
    if not prompt.strip():
        raise DeclutterError('The prompt is empty. Describe the background, such as "a calm study".')
    owner = (_profile_path(profile) or store.existing("default")) if remember else None
    with progress_bar() as progress:
        progress("Making the attention map", 0)
        wish = _wish(prompt, size, attention, profile, suppress, correct, degrees)
        from calibrate.gazefusion import backgrounds
        from calibrate.gazefusion.diffusion import Diffusion
        from calibrate.gazefusion.sampler import Request

        maps = wish.key_maps(seconds or 0)
        progress("Loading the models", 0.05)
        request = Request(prompt, wish.size, maps, wish.quiet(), seed, steps, prompt_weight, steering)
        keys = backgrounds.draw(Diffusion(model, controlnet), request, progress)
        backgrounds.write(keys, wish.size, seconds or 0, output, progress)
    if owner:
        store.save(store.load(owner).replace(background=store.embed_background(output)), owner)
    log.info("Wrote %s.%s", output, f" It is now the background of {owner.stem}." if owner else "")


def attention(
    prompt: str,
    attention: Attention = None,
    profile: ProfileName = None,
    suppress: Suppress = None,
    correct: Correct = False,
    degrees: Degrees = None,
    size: PictureSize = "1280x720",
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the map as a picture.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as spots, as without --output.")] = False,
) -> None:
    """Show the attention map that `generate` would use with the same options."""
    from declutter_cam.files import check_output
    from declutter_cam.frame import resize
    from declutter_cam.media.pictures import check_picture_name, write_picture

    if output:
        check_picture_name(output)
        check_output(output, attention)
    wish = _wish(prompt, size, attention, profile, suppress, correct, degrees)
    if output:
        write_picture(output, resize((wish.key_maps(0)[0] * 255).round().astype("uint8"), wish.size))
        log.info("Wrote %s.", output)
    if as_json or not output:
        print(wish.spots().model_dump_json())


def train(
    folder: Annotated[
        Path, typer.Argument(help="Pictures, each with a NAME.txt or a line in metadata.jsonl.")
    ],
    model: Annotated[str, typer.Option(metavar="ID_OR_DIR", help="The Stable Diffusion model to control.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The ControlNet's folder.")],
    steps: Annotated[int, typer.Option(min=1)] = 20000,
    batch: Annotated[int, typer.Option(min=1, help="Pictures in a step, on each device.")] = 4,
    learning_rate: Annotated[float, typer.Option(min=0)] = 1e-5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    save_every: Annotated[int, typer.Option(min=1, metavar="STEPS")] = 200,
) -> None:
    """Train a saliency ControlNet on captioned pictures. The same command resumes it.

    For several GPUs: accelerate launch -m declutter_cam train ...
    """
    from declutter_cam.files import check_output

    check_output(output / "config.json")
    with progress_bar() as progress:
        progress("Loading the models", 0)
        from calibrate.training import controlnet

        controlnet.train(
            folder, model, output, controlnet.Plan(steps, batch, learning_rate, seed, save_every), progress
        )
    log.info("Use it with `declutter-cam generate --model %s --controlnet %s`.", model, output)
