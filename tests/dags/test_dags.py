import pytest
from airflow.models import DagBag, Variable


@pytest.fixture(scope="module")
def bag():
    return DagBag()


def test_every_file_imports(bag):
    assert bag.import_errors == {}
    assert bag.dags


def test_every_example_has_a_readme_and_no_schedule(bag):
    for dag in bag.dags.values():
        assert dag.doc_md.startswith("# ")
        assert not dag.timetable.can_be_scheduled


def test_unzip_images_runs_its_steps_in_order(bag):
    order = [task.task_id for task in bag.dags["unzip_images"].topological_sort()]
    assert order == ["find", "unzip", "rename", "list"]


def test_the_variables_behind_its_parameters_are_declared():
    assert Variable.get("unzip_source").startswith("gs://")
    assert Variable.get("unzip_destination").startswith("gs://")
