"""A package index on loopback, with tiny packages made on the spot."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from packaging.utils import canonicalize_name


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/simple"
        self.files = {}
        self.asked = []
        self.authorization = None
        self.open = threading.Event()
        self.open.set()

    def handle_error(self, *_):
        """Tests kill clients on purpose."""

    def wheel(self, name, version, *requires, tag="py3-none-any"):
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        with zipfile.ZipFile(data := io.BytesIO(), "w") as wheel:
            wheel.writestr(f"{module}.py", "")
            wheel.writestr(f"{info}/METADATA", _metadata(name, version, requires))
            wheel.writestr(
                f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}"
            )
            wheel.writestr(f"{info}/RECORD", "")
        self.files[f"{module}-{version}-{tag}.whl"] = data.getvalue()

    def source_that_needs_headers(self, name, version):
        contents = {
            "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
            "b.py": "raise SystemExit('fatal error: mysql.h: No such file')",
        }
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as source:
            for file, text in contents.items():
                entry = tarfile.TarInfo(f"{name}-{version}/{file}")
                entry.size = len(text)
                source.addfile(entry, io.BytesIO(text.encode()))
        self.files[f"{name}-{version}.tar.gz"] = data.getvalue()


def _metadata(name, version, requires):
    head = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join([*head, *(f"Requires-Dist: {required}" for required in requires)])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.strip("/").rpartition("/")[2]
        index.asked.append(name)
        index.open.wait()
        if self.headers["Authorization"] != index.authorization:
            self.send_error(401)
            return
        links = [f for f in index.files if canonicalize_name(f.partition("-")[0]) == name]
        body = index.files.get(name) or "".join(f'<a href="/{f}">{f}</a>' for f in links).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
