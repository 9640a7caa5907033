"""`rehearse up --no-docker`."""

import psutil
import pytest

from tests.support.cluster import Airflow, checkout, free_port, shell
from tests.support.projects import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def project():
    with checkout() as project:
        yield project


def processes(project):
    return [p for p in psutil.process_iter(["cwd"]) if str(project.root) in (p.info["cwd"] or "")]


@pytest.mark.usefixtures("either_airflow")
def test_the_ui_on_sqlite(project):
    started = project.rehearse("up", "--port", free_port(), "--no-docker")
    assert "Airflow is up at http://127.0.0.1:" in started.stdout, started.text
    airflow = Airflow(project)
    assert "Files written: 10" in airflow.log(airflow.run("unzip_images"), "list")
    assert "gs://images/birds/robin-2.jpg" in project.objects("gs://images")
    project.dag("BashOperator(task_id='saved', bash_command='true')")
    wait_until(lambda: "saved" in airflow.call("GET", "dags/example/tasks").text, 60)
    sockets = [s for p in processes(project) for s in p.net_connections() if s.status == "LISTEN"]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert project.rehearse("airflow", "pools", "get", "absent").code == 1
    assert "Starting the scheduler" in project.rehearse("logs", "scheduler").stdout
    assert (
        "42" in project.rehearse("shell", "ipython", stdin="import unzipper; print(6 * 7)\n").stdout
    )
    assert project.rehearse("down").code == 0
    assert (processes(project), project.rehearse("status").code) == ([], 1)


@pytest.mark.usefixtures("either_airflow")
def test_the_doctor_says_why_a_dag_is_not_running(project):
    def diagnosis(*arguments):
        checks = project.rehearse("doctor", "--json", *arguments).json["checks"]
        return {c["topic"]: f"{c['message']} {c['fix']}" for c in checks if c["state"] != "ok"}

    assert "Run `rehearse up`" in diagnosis("unzip_images")["cluster"]
    with (project.root / "rehearse.toml").open("a") as toml:
        toml.write("[pools]\nclosed = 0")
    project.write("dags/broken.py", "import airflow; dag = 1 / 0")
    project.dag("BashOperator(task_id='t', bash_command='true', pool='closed')", "pooled")
    project.dag("pass", "asleep", "is_paused_upon_creation=True")
    failing = "BashOperator(task_id='t', bash_command='false', depends_on_past=True)"
    project.dag(failing, "past", "catchup=False")
    project.dag("BashOperator(task_id='t', bash_command='exit 99')", "skips")
    project.dag(
        "from airflow.sensors.external_task import ExternalTaskSensor as Wait\n"
        "Wait(task_id='wait', external_dag_id='skips', external_task_id='t', mode='reschedule')",
        "waits",
    )
    assert project.rehearse("up", "--port", free_port(), "--no-docker").code == 0
    airflow = Airflow(project)
    for dag, day in [("pooled", 1), ("past", 1), ("past", 2), ("skips", 1), ("waits", 1)]:
        run = {"logical_date": f"2024-06-0{day}T00:00:00Z"}
        wait_until(lambda d=dag, r=run: airflow.call("POST", f"dags/{d}/dagRuns", **r).ok)
    topics = {"import error", "paused", "pool", "past run", "skipped run"}
    found = wait_until(lambda: (now := diagnosis()).keys() >= topics and now)
    assert "dags/broken.py does not import: ZeroDivisionError" in found["import error"]
    assert "rehearse airflow dags unpause asleep" in found["paused"]
    assert "pooled.t waits for the pool closed, which is full" in found["pool"]
    assert "waits.wait waits for skips.t, which was skipped" in found["skipped run"]
    assert diagnosis("unzip_images").keys().isdisjoint(topics)
    assert project.rehearse("doctor", "asleep").code == 1

    watchdog = next(p for p in processes(project) if {"scheduler", "-I"} <= set(p.cmdline()))
    watchdog.children()[0].kill()
    assert "rehearse logs scheduler" in wait_until(lambda: diagnosis().get("scheduler"))


def test_an_unusable_log_folder_is_named_at_once(project):
    (logs := project.root / ".rehearse/standalone/offline/logs").parent.mkdir(parents=True)
    logs.symlink_to("/proc")  # which not even root can write to
    failed = project.rehearse("up", "--port", free_port(), "--no-docker")
    assert (failed.code, f"The log folder {logs} cannot be written" in failed.stderr) == (1, True)


@pytest.mark.docker
def test_the_local_executor_on_postgresql(project):
    options = "--detach --rm --publish 127.0.0.1::5432 --env POSTGRES_PASSWORD=secret"
    container = shell(project, f"docker run {options} postgres:15-bookworm").strip()
    try:
        address = shell(project, f"docker port {container} 5432").strip()
        setting = f'[local]\ndatabase = "postgresql://postgres:${{PASSWORD}}@{address}/postgres"\n'
        toml = project.root / "rehearse.toml"
        toml.write_text(toml.read_text().replace("[local]\n", setting))
        project.env["PASSWORD"] = "secret"
        started = project.rehearse("up", "--port", free_port(), "--no-docker")
        assert started.code == 0, started.text
        Airflow(project).run("unzip_images")
        assert "LocalExecutor" in project.rehearse("logs", "scheduler").stdout
        project.rehearse("down")
    finally:
        shell(project, f"docker rm --force --volumes {container}")
