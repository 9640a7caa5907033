"""The README and `docs/`, as a reader follows them."""

import os
import re
import subprocess

import pytest

from tests.support.projects import BIN, REPOSITORY

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
            reached |= {target} if page == PAGES[0] else set()
    assert set(PAGES[1:]) <= reached


@pytest.mark.slow
def test_the_tutorial_gives_what_it_shows(project):
    project.copy_from_repository("dags", "plugins", "rehearse.toml", "sample-data", "tests/dags")
    blocks = re.findall(r"(?s)```(\w*)\n(.*?)```", (REPOSITORY / "docs/tutorial.md").read_text())
    assert blocks[0] == ("sh", "make demo\nsource .venv/bin/activate\n")
    script = "".join(["rehearse run unzip_images\n", *(text for kind, text in blocks[1:] if kind)])
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=project.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert [text for kind, text in blocks if not kind and text not in done.stdout] == []
