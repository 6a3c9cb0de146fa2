import pytest

from compfeat_core.parts.learner import learn_parts
from compfeat_core.runtime.job import Job
from tests.parts.planted import SIZE, frames


@pytest.fixture(scope="session")
def partials():
    """What learning two planted shapes hands over on the way, and lastly its result."""
    seen = []
    seen.append(learn_parts(frames(96)[0], Job(threads=1, on_partial=seen.append), SIZE))
    return seen


@pytest.fixture(scope="session")
def hierarchy(partials):
    return partials[-1]
