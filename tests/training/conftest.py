import pytest

from tests.support.trained import TASKS


@pytest.fixture(params=TASKS)
def task(request):
    return TASKS[request.param]
