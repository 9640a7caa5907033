"""Packs the installed Rehearse into a wheel again, whatever it was installed from.

No public index has it, and the image, the pipelines and teammates need the very same version.
"""

import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from wheel.wheelfile import WheelFile

from rehearse.adoption import template

_PACKAGES = ("rehearse", "unzipper")


def packed() -> tuple[str, bytes]:
    """Its file name and its content."""
    installed = distribution("composer-rehearse")
    stem = f"composer_rehearse-{installed.version}"
    contents = {name: data for p in _PACKAGES for name, data in template.package_files(p)}
    contents |= {
        f"rehearse/adoption/files/{n}": data for n, data in template.files(*template.EVERYTHING)
    }
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        contents[f"{stem}.dist-info/{name}"] = str(installed.read_text(name)).encode()
    with tempfile.TemporaryDirectory() as folder:
        with WheelFile(path := Path(folder, f"{stem}-py3-none-any.whl"), "w") as wheel:
            for name, data in contents.items():
                (entry := zipfile.ZipInfo(name)).external_attr = 0o100644 << 16
                wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
        return path.name, path.read_bytes()
