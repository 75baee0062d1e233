import numpy as np
import pandas as pd
import pytest

GRID = """
models = "linear"
methods = ["ce", "jsd", "auto"]
seeds = 2
[data]
table = "labels.csv"
features = "features.npy"
[noise]
rates = [0, 0.3]
[training]
epochs = 15
"""


@pytest.fixture
def file(tmp_path):
    """A study of three classes that lie well apart, in 40 patients."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=240)
    np.save(tmp_path / "features.npy", random.normal(size=(240, 6)) + 5 * np.eye(6)[truth])
    table = {"item": range(240), "label": np.array(["a", "b", "c"])[truth], "patient": np.arange(240) // 6}
    pd.DataFrame(table).to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "study.toml").write_text(GRID)
    return tmp_path / "study.toml"


@pytest.fixture
def edit(file):
    def change(old, new):
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    return change
