"""Pub/Sub messages start a Beam batch job.

Pub/Sub holds a message for ten minutes at most, and a job can take hours. So messages are saved
in the folder `pending` before they are acknowledged, and leave it only when a job has succeeded.
"""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from airflow.providers.google.cloud.operators.pubsub import PubSubPullOperator
from airflow.providers.google.cloud.sensors.pubsub import PubSubPullSensor
from airflow.providers.google.cloud.transfers.gcs_to_gcs import GCSToGCSOperator

from generators.configs import BatchOnMessage
from generators.fields import Address, own_project
from generators.frame import job_dag, waiting
from generators.kinds.beam_job import run_pipeline
from generators.markers import blob_at
from generators.reading import Source
from operators.compat import DAG, BranchPythonOperator, PythonOperator

_EVERY_FIVE_MINUTES = "*/5 * * * *"
_BATCH = "{{ ti.xcom_pull(task_ids='name_batch') }}"


def build(dag_id: str, job: BatchOnMessage, source: Source) -> Iterator[DAG]:
    pending = f"{job.folder}/pending/"
    pull = {
        "project_id": own_project(),
        "subscription": job.subscription,
        "max_messages": job.max_messages,
        "messages_callback": partial(_save, pending),
        "ack_messages": True,
    }
    bucket, folder = Address.of(job.folder)
    with job_dag(dag_id, job, source, _EVERY_FIVE_MINUTES) as dag:
        # Deferred, these would acknowledge first and call back later.
        wait = PubSubPullSensor(task_id="wait_for_messages", soft_fail=True, **waiting(job), **pull)
        take = PubSubPullOperator(task_id="take_more_messages", **pull)
        wait.deferrable = take.deferrable = False
        (
            BranchPythonOperator(
                task_id="look_for_pending", python_callable=_choose, op_args=[pending]
            )
            >> [wait, take]
            >> PythonOperator(
                task_id="name_batch",
                python_callable=_oldest,
                op_args=[pending],
                trigger_rule="none_failed_min_one_success",
            )
            >> run_pipeline(dag_id, job, input=f"{pending}*.jsonl", batch=_BATCH)
            >> GCSToGCSOperator(
                task_id="file_messages",
                source_bucket=bucket,
                source_object=f"{folder}/pending/*",
                destination_object=f"{folder}/done/",
                move_object=True,
            )
        )
    yield dag


def _save(pending: str, messages: Sequence[Any], context: Any) -> int:
    if messages:
        folder = context["task"].render_template(pending, context)
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{messages[0].message.message_id}.jsonl"
        lines = "".join(f"{json.dumps(_record(each.message))}\n" for each in messages)
        blob_at(folder + name).upload_from_string(lines, "application/jsonl")
    return len(messages)


def _record(message: Any) -> dict[str, Any]:
    return {
        "message_id": message.message_id,
        "publish_time": message.publish_time.isoformat(),
        "attributes": dict(message.attributes),
        "data": b64encode(message.data).decode(),
    }


def _oldest(pending: str) -> str | None:
    """It names the batch, so a job that is run again writes over its own output."""
    folder = blob_at(pending)
    first = next(iter(folder.bucket.list_blobs(prefix=folder.name, match_glob="**.jsonl")), None)
    return str(first.name).removeprefix(folder.name).removesuffix(".jsonl") if first else None


def _choose(pending: str) -> str:
    """What a failed job has left is not kept waiting for another message."""
    return "take_more_messages" if _oldest(pending) else "wait_for_messages"
