"""Real images and real archives, made on the spot."""

import io
import warnings
import zipfile

from PIL import Image


def image(image_format, shade=0):
    Image.new("RGB", (8, 8), (shade, 90, 200)).save(data := io.BytesIO(), image_format)
    return data.getvalue()


JPEG, OTHER_JPEG, PNG = image("JPEG"), image("JPEG", 255), image("PNG")


def archive(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a dict, or a list of pairs when a name repeats."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as file, warnings.catch_warnings(action="ignore"):
        for name, content in members.items() if isinstance(members, dict) else members:
            file.writestr(name, content)
    return data.getvalue()
