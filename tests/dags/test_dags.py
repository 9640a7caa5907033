import io
import string
import zipfile
from fnmatch import fnmatchcase

from kubernetes.client import models as k8s

from operators.pod_profiles import LABEL, pod_mutation_hook

JPEG = b"\xff\xd8\xff\xe0" + bytes(100)


def archive(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        for name in names:
            zipped.writestr(name, JPEG)
    return buffer.getvalue()


def test_every_example_has_a_readme_and_does_not_start_by_itself(dags):
    assert dags
    for dag in dags.values():
        assert dag.doc_md.startswith("# ")
        assert dag.is_paused_upon_creation or not dag.timetable.can_be_scheduled
        assert "bad-config" not in dag.tags, dag.description


def test_unzip_images_runs_its_steps_in_order(dags):
    order = [task.task_id for task in dags["unzip_images"].topological_sort()]
    assert order == ["find", "unzip", "rename", "list"]


def test_every_archive_name_is_in_one_group_of_pods(dags):
    groups = [
        t.arguments[2] for t in dags["unzip_images_in_pods"].tasks if t.task_id.startswith("unzip")
    ]
    for first in string.printable + "é写":
        assert sum(fnmatchcase(f"{first}.zip", pattern) for pattern in groups) == 1


def test_the_pod_mutation_hook_applies_the_labelled_profile():
    spec = k8s.V1PodSpec(containers=[k8s.V1Container(name="base")])
    pod_mutation_hook(
        k8s.V1Pod(metadata=k8s.V1ObjectMeta(labels={LABEL: "high-memory"}), spec=spec)
    )
    assert spec.containers[0].resources.limits == {"cpu": "4000m", "memory": "32G"}
    assert list(spec.node_selector.values()) == ["high-memory"]


def test_the_sample_archives_are_unzipped_and_renamed(storage, run_dag):
    assert run_dag("unzip_images").state == "success"
    assert storage.bucket("images").blob("flowers/tulip.png").exists()


def test_a_truncated_archive_fails_alone(bucket, run_dag):
    bucket.blob("in/good.zip").upload_from_string(archive("a.jpg"))
    bucket.blob("in/cut.zip").upload_from_string(archive("b.jpg")[:-30])
    places = {"source": f"gs://{bucket.name}/in", "destination": f"gs://{bucket.name}/out"}
    run = run_dag("unzip_images", conf=places)
    assert run.state == "failed"
    assert [blob.name for blob in bucket.list_blobs(match_glob="**.jpg")] == ["out/good/a.jpg"]
    assert "cut.zip" in run.task("list").cause
