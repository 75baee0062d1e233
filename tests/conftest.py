import os

import pytest

# The tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DUBIO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
