"""Compiles a task's templates without rendering them."""

import copy
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from jinja2 import FileSystemLoader, TemplateNotFound, TemplateSyntaxError, nodes

from .observer import GCS, Place

Problem = tuple[str, str, Place | None]
"""`missing` or `syntax`, what exactly, and where if that is in a file of its own."""

_COMPOSERS_FOLDER = re.compile(r"^/home/airflow/gcs(?=/|$)")
_FILTERS = (nodes.Filter, nodes.Test)


class Templates:
    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self._checked: dict[str, list[Problem]] = {}

    def problems(self, task: Any, given: Mapping[str, Any]) -> list[Problem]:
        fields = task.template_fields or ()
        suffixes = tuple(task.template_ext or ())
        found: list[Problem] = []
        for field in [fields] if isinstance(fields, str) else fields:
            for text in _strings(given.get(field), set()):
                is_file = bool(suffixes) and text.endswith(suffixes)
                for kind, detail, place in self._file(text) if is_file else self._text(text):
                    found.append((kind, f"{field}: {detail}", place))
        return list(dict.fromkeys(found))

    @cached_property
    def _environment(self) -> Any:
        environment = self._dag.get_template_env()
        if isinstance(environment.loader, FileSystemLoader):
            environment.loader = loader = copy.copy(environment.loader)
            loader.searchpath = [_COMPOSERS_FOLDER.sub(str(GCS), p) for p in loader.searchpath]
        return environment

    def _sees_every_folder(self) -> bool:
        """Any other folder, such as `data`, may hold files in Composer that it lacks here."""
        folders = getattr(self._environment.loader, "searchpath", ["/"])
        code = (f"{GCS}/dags", f"{GCS}/plugins")
        return all(folder.startswith(code) or not folder.startswith("/") for folder in folders)

    def _file(self, name: str) -> list[Problem]:
        if name not in self._checked:
            self._checked[name] = []  # a file may include itself
            try:
                text, path, _ = self._environment.loader.get_source(self._environment, name)
            except TemplateNotFound:
                self._checked[name] = [("missing", name, None)] * self._sees_every_folder()
            except UnicodeDecodeError:
                self._checked[name] = [("syntax", f"{name} is not UTF-8", None)]
            else:
                self._checked[name] = self._text(text, path.removeprefix(f"{GCS}/"))
        return self._checked[name]

    def _text(self, text: str, file: str | None = None) -> list[Problem]:
        if "{" not in text and not self._dag.jinja_environment_kwargs:
            return []
        try:
            tree = self._environment.parse(text)
            if tree.find(_FILTERS):  # only the compiler knows whether they exist
                self._environment.compile(tree, raw=True)
        except TemplateSyntaxError as error:
            where = "" if file or "\n" not in text else f" (line {error.lineno} of the template)"
            return [("syntax", f"{error.message}{where}", (file, error.lineno) if file else None)]
        perhaps = {
            id(node) for branch in tree.find_all(nodes.If) for node in branch.find_all(nodes.Node)
        }
        return [
            problem
            for node in tree.find_all(
                (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
            )
            if isinstance(node.template, nodes.Const) and not getattr(node, "ignore_missing", False)
            for problem in self._file(str(node.template.value))
            if id(node) not in perhaps
        ]


def _strings(value: Any, seen: set[int]) -> Iterator[str]:
    """Those that Airflow would render."""
    if isinstance(value, str):
        yield value
    elif value is not None and id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, dict):
            inner = list(value.values())
        elif isinstance(value, list | tuple | set):
            inner = list(value)
        else:
            fields = getattr(type(value), "template_fields", ())
            inner = (
                [getattr(value, f, None) for f in fields]
                if isinstance(fields, list | tuple)
                else []
            )
        for item in inner:
            yield from _strings(item, seen)
