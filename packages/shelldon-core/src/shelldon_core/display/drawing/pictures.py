"""From a picture as its owner saved it to places in a panel's palette."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from shelldon_contracts.plugin.panel import Colour

_MAX_PIXELS = 2048 * 2048
_DARK, _LIGHT = 64, 208
_CONTRAST = [min(max(round((level - _DARK) * 255 / (_LIGHT - _DARK)), 0), 255) for level in range(256)]
"""Off-white paper would dither into specks, and a grey line into dots."""


class BadPicture(Exception):
    FIX = "Save it again as a PNG file of up to 2048x2048."


def draw_picture(path: Path, width: int, height: int, palette: Sequence[Colour]) -> Image.Image:
    picture = read_picture(path, width, height)
    if (times := min(width // picture.width, height // picture.height)) >= 1:  # Pixel art stays crisp.
        picture = picture.resize((picture.width * times, picture.height * times), Image.Resampling.NEAREST)
    else:
        picture.thumbnail((width, height), Image.Resampling.LANCZOS)
    if len(palette) == 2:
        return _ink(picture).convert("1").convert("L").point([1] + [0] * 255)
    (colours := Image.new("P", (1, 1))).putpalette([level for each in palette for level in each])
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, palette[0]), picture)
    return Image.frombytes("L", picture.size, flat.convert("RGB").quantize(palette=colours).tobytes())


def read_picture(path: Path, width: int, height: int) -> Image.Image:
    """A photograph is decoded at little more than the size given."""
    from PIL import ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG", "JPEG"]) as file:
            file.draft(None, (width, height))
            if file.width * file.height > _MAX_PIXELS:
                raise BadPicture("it is too large")
            ImageOps.exif_transpose(file, in_place=True)
            return (file.point(lambda level: level / 257) if file.mode.startswith("I") else file).convert(
                "RGBA"
            )
    except UnidentifiedImageError:
        raise BadPicture("it is neither PNG nor JPEG") from None
    except Exception as error:  # noqa: BLE001 - a damaged file raises whatever its decoder trips over
        raise BadPicture(str(error)) from None


def _ink(picture: Image.Image) -> Image.Image:
    """Dark is ink, as it is for the creature. In a drawing of light on nothing, the light is."""
    for backing in ("white", "black"):
        grey = Image.alpha_composite(Image.new("RGBA", picture.size, backing), picture).convert("L")
        levels = grey.point(_CONTRAST if backing == "white" else _CONTRAST[::-1])
        if levels.getextrema() != (255, 255) or picture.getchannel("A").getextrema() == (255, 255):
            break
    return levels
