import threading

import pytest

from compfeat_core import Cancelled, Job


def failing_beside(slow):
    """A function of 0 and 1: the call with 0 fails while the call with 1 is in `slow`."""
    began = threading.Event()

    def work(item):
        if item == 0:
            began.wait(5)
            raise OSError
        began.set()
        slow()

    return work


def test_a_failure_is_raised_only_when_the_other_calls_have_ended():
    released, ended = threading.Event(), []
    work = failing_beside(lambda: ended.append(released.wait(5)))
    polls = iter([lambda: None, lambda: None, released.set])
    with pytest.raises(OSError):
        list(Job(threads=2).map(work, range(2), lambda: next(polls, released.set)()))
    assert ended == [True]


def test_cancelling_does_not_wait_for_the_calls_beside_a_failure():
    job, released, ended = Job(threads=2), threading.Event(), []
    work = failing_beside(lambda: ended.append(released.wait(60)))
    with pytest.raises(Cancelled):
        list(job.map(work, range(2), job.cancel))
    assert not ended
    released.set()
