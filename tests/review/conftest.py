import shutil

import pytest

import dubio
from tests.review.folders import audited, label_table, with_images


def _copied(name, inside):
    """A fixture with a test's own copy of a folder that is made once. Paths in it are relative, so they still work."""

    @pytest.fixture
    def copy(request, tmp_path):
        return shutil.copytree(request.getfixturevalue(name), tmp_path / "study") / inside

    return copy


@pytest.fixture(scope="session")
def made_images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    return audited(with_images(label_table(), folder), folder).parent


@pytest.fixture(scope="session")
def made_rows(tmp_path_factory):
    return audited(label_table(), tmp_path_factory.mktemp("rows")).parent


@pytest.fixture(scope="session")
def made_events(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    dubio.simulate_doppler(folder / "data", dubio.Monitoring(minutes=0.5, events_per_hour=1200), recordings=2, events=0)
    dubio.detect_emboli(folder / "data" / "recordings.csv", folder / "emboli")
    return folder


@pytest.fixture(scope="session")
def made_tiles(tmp_path_factory):
    from dubio.slides.simulation import BACKGROUND, simulate_slides
    from dubio.workflows.slides.demo import untrained_encoder

    folder = tmp_path_factory.mktemp("tiles")
    table = simulate_slides(folder / "data", count=4, side=384, margin=32)
    options = dubio.SlideTraining(dubio.Cutting(32), dubio.Outlining(BACKGROUND))
    encoder = str(untrained_encoder(folder / "encoder"))
    dubio.train_slides(table, folder / "run", options, method="soft-ce", model=encoder, folds=0)
    dubio.map_slides(folder / "run", table, folder / "map")
    return folder


images = _copied("made_images", "audit")
rows = _copied("made_rows", "audit")
events = _copied("made_events", "emboli")
tiles = _copied("made_tiles", "map")
