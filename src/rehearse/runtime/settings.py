"""The environment variables that Airflow and its tasks run with."""

import os
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Mapping

from rehearse.composer.environment import AIRFLOW_DEFAULTS, builtin_variables
from rehearse.project import Project
from rehearse.runtime.pinned import PinnedEnvironment
from rehearse.runtime.watchdog import MARK
from rehearse.runtime.workspace import Workspace

_INHERITED = ("LOGNAME", "TMPDIR", "USER")

_NO_TELEMETRY = {
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
    "AIRFLOW__OPENLINEAGE__DISABLED": "True",
    "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
    "SCARF_ANALYTICS": "false",
}


def airflow_variables(environment: PinnedEnvironment, workspace: Workspace) -> dict[str, str]:
    """What any Airflow process needs. Nothing else of the developer's environment gets in."""
    options = AIRFLOW_DEFAULTS | {
        ("core", "dags_folder"): str(workspace.gcs / "dags"),
        ("core", "plugins_folder"): str(workspace.gcs / "plugins"),
        ("core", "fernet_key"): urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        ("core", "hostname_callable"): "socket.gethostname",
        ("database", "sql_alchemy_conn"): f"sqlite:///{workspace.database}?timeout=600",
        ("logging", "base_log_folder"): str(workspace.airflow_home / "logs"),
        ("logging", "colored_console_log"): "False",
    }
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{
            f"AIRFLOW__{section}__{key}".upper(): value for (section, key), value in options.items()
        },
        **_NO_TELEMETRY,
        "AIRFLOW_HOME": str(workspace.airflow_home),
        "HOME": str(workspace.home),
        "LANG": "C.UTF-8",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        "PATH": f"{environment.python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "PYTHONPATH": str(workspace.site),
        "TZ": "UTC",
    }


def task_variables(
    project: Project,
    environment: PinnedEnvironment,
    workspace: Workspace,
    wiring: Mapping[str, str],
) -> dict[str, str]:
    base = airflow_variables(environment, workspace)
    import_path = filter(None, [base["PYTHONPATH"], project.values.env.get("PYTHONPATH")])
    # In Composer these are facts of the network and the machine, which a subprocess cannot
    # shed. The network guard hands them on even when a task replaces its environment.
    ambient = {**wiring, "HOME": base["HOME"], "PYTHONPATH": os.pathsep.join(import_path)}
    return {
        **base,
        **project.values.env,
        **builtin_variables(project.identity, project.packages.image, str(workspace.gcs / "dags")),
        **ambient,
        "REHEARSE_AMBIENT": ",".join([*ambient, MARK, "REHEARSE_AMBIENT"]),
    }
