"""Draws the demo's images and zips them: `python scripts/make_sample_data.py FOLDER`."""

import io
import random
import sys
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw

# Each member with the format that it really has. Several are misnamed, as suppliers' files are.
ARCHIVES = {
    "birds.zip": {
        "heron.jpg": "JPEG",
        "kingfisher.jpg": "PNG",
        "robin.jpg": "JPEG",
        "robin.png": "JPEG",
    },
    "flowers.zip": {
        "Copy of tulip.png": "PNG",
        "wild/field poppy.gif": "GIF",
        "wild/IMG_0042": "JPEG",
    },
    "2025/maps.zip": {
        "coast.dat": "WEBP",
        "harbour.png": "PNG",
        "valley.jpeg": "BMP",
    },
}


def draw(name: str, image_format: str) -> bytes:
    chance = random.Random(name)
    image = Image.new("RGB", (48, 32), tuple(chance.randbytes(3)))
    for _ in range(4):
        centre = (chance.randrange(48), chance.randrange(32))
        ImageDraw.Draw(image).circle(centre, chance.randrange(4, 12), tuple(chance.randbytes(3)))
    image.save(data := io.BytesIO(), image_format)
    return data.getvalue()


def main(folder: Path) -> None:
    for archive, members in ARCHIVES.items():
        (folder / archive).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / archive, "w") as file:
            for name, image_format in members.items():
                info = zipfile.ZipInfo(name, date_time=(2025, 1, 1, 0, 0, 0))
                file.writestr(info, draw(name, image_format), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
