import re
import tomllib
from pathlib import Path

import pytest

import dubio
from dubio.methods.registry import METHODS
from dubio.models.registry import SIGNAL_NETWORKS
from dubio.workflows.study.design import DEFAULT_MODEL, Study, level_name
from dubio.workflows.study.schema import read_toml
from dubio.workflows.study.training import SCRATCH_MODELS

SHIPPED = sorted((Path(__file__).parents[3] / "studies").glob("*.toml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("methods =", "method =", "no setting called method. Did you mean methods?"),
        ("epochs = 15", "seeds = 3", "stand above the first [section]"),
        ("epochs = 15", "epochs = 1.5", "training.epochs must be a whole number, not 1.5"),
        ("epochs = 15", "epochs = true", "training.epochs must be a whole number"),
        ("epochs = 15", "epochs = 0", "epochs must be 1 or more"),
        ("epochs = 15", "finetune = true", "these samples are features"),
        ("0.3]", "30]", "so 40% is 0.4"),
        ("0.3]", "nan]", "noise.rates must be a number"),
        ("0.3]", '0.3]\nkinds = "even"', "no kind of noise called 'even'"),
        ("0.3]", '0.3]\nkinds = "matrix"\nmatrix = [[1, 0], [0, 1]]', "must be 3 × 3"),
        ('"jsd"', '"jds"', "no method called 'jds'"),
        ('"jsd"', '"ce"', "ce more than once"),
        ('"jsd"', '"tnf"', "tnf needs slides"),
        ('"linear"', '"resnet18"', "no model for features called 'resnet18'"),
        ('"linear"', "linear", "not valid TOML: Invalid value (at line 2"),
        ("seeds = 2", "seeds = []", "seeds must be a count from 1"),
        ("seeds = 2", "seeds = 10_000_000_000", "the limit is 100,000"),
        ("seeds = 2", 'baseline = "gce"', "not among the methods"),
        ("seeds = 2", 'positive = "d"', "the classes are a, b and c"),
        ("labels.csv", "label.csv", "which does not exist"),
        ('table = "labels.csv"', "", "exactly one of table, slides"),
    ],
)
def test_a_fault_in_the_file_is_named_before_anything_is_written(file, edit, tmp_path, old, new, message):
    edit(old, new)
    with pytest.raises(dubio.InputError, match=re.escape(message)) as caught:
        dubio.study(file, tmp_path / "out")
    assert str(caught.value).startswith(str(file))
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_means_the_same(file):
    plain = read_toml(file, Study, file.parent)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_toml(file, Study, file.parent) == plain


def test_clean_labels_stand_once_among_the_kinds(file, edit):
    edit("rates = [0, 0.3]", 'kinds = ["symmetric", "pair"]\nrates = [0.3, 0]')
    levels = read_toml(file, Study, file.parent).noise.levels
    assert [level_name(each) for each in levels] == ["No added noise", "30% symmetric", "30% pair"]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_studies_name_what_exists(path, tmp_path):
    for key, name in tomllib.loads(path.read_text())["data"].items():
        if key in ("table", "features", "slides", "truth", "arrays"):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
    study = read_toml(path, Study, tmp_path)
    assert set(study.methods) <= METHODS.keys()
    assert set(study.models) <= {DEFAULT_MODEL, "linear", "mlp", *SIGNAL_NETWORKS, *SCRATCH_MODELS}
    assert len(study.seed_list) >= 3
