"""Airflow's UI in a headless Chromium. As a program, it redraws the README's picture."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.cluster import Airflow, checkout
from tests.support.projects import REPOSITORY

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def readme_in_ui(airflow, dag_id):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 1120})
        page.goto(f"{airflow.address}/dags/{dag_id}/grid")
        page.fill("#username", airflow.login[0])
        page.fill("#password", airflow.login[1])
        page.keyboard.press("Enter")
        page.get_by_text("DAG Docs").click()
        page.get_by_role("heading", name="Good to know").wait_for()
        yield page


if __name__ == "__main__":
    with checkout() as project:
        project.rehearse("up")
        (cluster := Airflow(project)).run("unzip_images")
        with readme_in_ui(cluster, "unzip_images") as shown:
            shown.wait_for_timeout(2000)
            shown.screenshot(path=REPOSITORY / "docs" / "airflow-ui.png")
