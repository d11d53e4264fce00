import pytest

from w2vjax.sweeps import running


@pytest.fixture
def tasks(monkeypatch):
    """Disable training. The list holds the tasks of the last sweep."""
    recorded_tasks = []

    def record_tasks(new_tasks, *_):
        recorded_tasks[:] = new_tasks

    monkeypatch.setattr(running, "run_tasks", record_tasks)
    return recorded_tasks
