from threading import Event

import pytest

from gedt_lab.evaluation.parallel import run_parallel_jobs
from gedt_lab.threads import cancel_event, check_cancelled


def test_the_callers_cancel_event_stops_the_remaining_jobs():
    event, finished = Event(), {}
    with cancel_event.set(event), pytest.raises(KeyboardInterrupt):
        run_parallel_jobs(event.set, [()] * 10, "job", 1, False, finished)
    assert list(finished) == [0]


def test_a_running_job_sees_the_callers_cancel_event():
    event, continued = Event(), []

    def run_job():
        event.set()
        check_cancelled()
        continued.append(True)

    with cancel_event.set(event), pytest.raises(KeyboardInterrupt):
        run_parallel_jobs(run_job, [()] * 2, "job", 2, False)
    assert not continued
