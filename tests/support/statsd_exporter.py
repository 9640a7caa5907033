"""Does what statsd_exporter does with a mapping of regular expressions, and keeps what it hears.

The real one has no build on a package index. As a program, this listens on its ports.
"""

import re
import socket
import sys
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import re2  # the dialect of Go's regular expressions
import yaml


class Exporter:
    def __init__(self, mapping):
        config = yaml.safe_load(Path(mapping).read_text())
        assert config["defaults"] == {"match_type": "regex"}
        assert all(
            rule.keys() <= {"match", "name", "labels", "action"} for rule in config["mappings"]
        )
        self.rules = [(re2.compile(rule["match"]), rule) for rule in config["mappings"]]
        self.heard = Counter()
        self.unmapped = set()
        self.types = defaultdict(set)
        self.values = defaultdict(float)
        self.timings = defaultdict(list)

    def hear(self, line):
        head, _, rest = line.partition(":")
        (name, *tags), (value, kind, *_) = head.split(","), rest.split("|")
        self.heard[f"{head}:1|{kind}"] += 1
        found, rule = next(
            ((m, rule) for form, rule in self.rules if (m := form.search(name))), (None, None)
        )
        if not found:
            self.unmapped.add(name)
        if not found or rule.get("action") == "drop":
            return

        def expanded(template):
            return re.sub(r"\$\{?(\d)\}?", lambda group: found[int(group[1])], template)

        labels = dict(tag.split("=", 1) for tag in tags) | {
            k: expanded(v) for k, v in rule.get("labels", {}).items()
        }
        key = re.sub(r"\W", "_", expanded(rule["name"])), tuple(sorted(labels.items()))
        self.types[key[0]].add(kind)
        if kind == "ms":
            self.timings[key].append(float(value) / 1000)
        elif kind == "g" and value[0] not in "+-":
            self.values[key] = float(value)
        elif kind == "g" or float(value) >= 0:
            self.values[key] += float(value)

    def page(self):
        def line(name, labels, value):
            return "{}{{{}}} {}\n".format(name, ",".join(f'{k}="{v}"' for k, v in labels), value)

        lines = [line(name, labels, value) for (name, labels), value in list(self.values.items())]
        for (name, labels), seconds in list(self.timings.items()):
            lines += [
                line(f"{name}_sum", labels, sum(seconds)),
                line(f"{name}_count", labels, len(seconds)),
            ]
            for share in (0.5, 0.9, 0.99):
                lines.append(
                    line(
                        name,
                        [*labels, ("quantile", share)],
                        sorted(seconds)[int(share * len(seconds))],
                    )
                )
        return "".join(lines)


def main():
    exporter = Exporter(sys.argv[1].removeprefix("--statsd.mapping-config="))

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            text = "\n".join(sorted(exporter.heard)) if self.path == "/heard" else exporter.page()
            self.wfile.write(text.encode())

    threading.Thread(target=HTTPServer(("", 9102), Pages).serve_forever, daemon=True).start()
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("", 9125))
        while True:
            for line in listener.recv(65535).decode().splitlines():
                exporter.hear(line)


if __name__ == "__main__":
    main()
