import numpy as np
import pandas as pd
import pytest

from dubio import Columns, InputError, read_labels


def read(tmp_path, text, **columns):
    (tmp_path / "labels.csv").write_text(text.replace(" ", "\n"))
    return read_labels(tmp_path / "labels.csv", Columns(**columns))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("item,p_gas,p_solid a,0.75,0.25 b,,1 c,,", {}),
        ("item,P_solid,P_gas,label a,25%,75%,solid b,,,solid c,,,", {}),
        ("item,P-GAS,P-SOLID,label a,3,1,gas b,0,1,solid c,,,", {}),
        ("item,n_gas,n_solid,n_unsure a,3,1,2 b,0,2,0 c,0,0,4", {"abstain": ["unsure"]}),
        ("item,annotator,label a,1,gas b,1,solid a,2,Gas a,2,gas a,3,solid c,3,", {}),
        ("item,annotator,label,label_weight a,1,gas,3 a,2,solid,1 b,1,solid, c,1,,", {}),
        ("item,label,site a,gas,1 b,solid,2 a,gas,1 a,solid,1 c,,1 a,gas,1", {}),
        ("item,n_gas,n_solid a,2,0 b,0,1 a,1,1 c,,", {}),
        ("item,annotator,p_gas,p_solid a,1,1,0 a,2,5,5 b,2,0,1 c,2,,", {}),
        ("id,A,B,C,D a,gas,gas,solid,gas b,?,solid,, c,?,,,", {"item": "ID", "raters": list("ABCD"), "abstain": "?"}),
    ],
)
def test_every_form_becomes_one_distribution(tmp_path, text, columns):
    labels = read(tmp_path, text, **columns).labels
    assert (labels.items.tolist(), labels.classes) == (["a", "b", "c"], ("gas", "solid"))
    np.testing.assert_allclose(labels.distributions, [[0.75, 0.25], [0, 1], [0, 0]])
    assert labels.given.tolist() == [0, 1, -1]


def test_body_weight_is_no_label_weight_unless_named_as_one(tmp_path):
    text = "label,weight a,70 b,80"
    assert read(tmp_path, text).labels.weights.tolist() == [1, 1]
    assert read(tmp_path, text, weight="weight").labels.weights.tolist() == [70, 80]


def test_votes_remember_who_gave_them(tmp_path):
    votes = read(tmp_path, "item,A,B a,x,y b,,x", raters=["A", "B"]).labels.take(np.array([1])).votes
    assert (votes.item.tolist(), votes.annotator.tolist(), votes.label.tolist()) == ([0], [1], [0])
    assert votes.annotators == ("A", "B")


def test_an_item_is_named_by_its_path_or_else_its_row(tmp_path):
    assert read(tmp_path, "path,label a.png,x").labels.items.tolist() == ["a.png"]
    assert read(tmp_path, "label x y").labels.items.tolist() == ["0", "1"]


def test_classes_are_sorted_by_value_or_as_ordered(tmp_path):
    assert read(tmp_path, "label 10 2 2.0").labels.classes == ("2", "10")
    graded = read(tmp_path, "label high low", order=["Low", "mid", "high"]).labels
    assert (graded.classes, graded.ordered, graded.given.tolist()) == (("low", "mid", "high"), True, [2, 0])


def test_a_models_scores_never_win_over_a_label(tmp_path):
    assert read(tmp_path, "predicted,p_a,p_b,label a,0.9,0.1,b b,0.1,0.9,a").labels.given.tolist() == [1, 0]


def test_a_lone_p_column_is_no_score(tmp_path):
    assert read(tmp_path, "label,p_value,P-wave,P-axis a,0.01,1,2 b,0.2,3,4").labels.classes == ("a", "b")


@pytest.mark.parametrize("split", ["", "Val/"])
def test_folders_name_classes_and_splits(tmp_path, split):
    for name in ["tumour/a.png", "tumour/deep/b.JPG", "normal/c.tif", "normal/._c.tif", "normal/notes.txt"]:
        (tmp_path / split / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / split / name).touch()
    labels = read_labels(tmp_path).labels
    assert [labels.classes[index] for index in labels.given] == ["normal", "tumour", "tumour"]
    assert labels.within("valid" if split else "train").all()


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("p_a,p_b 1,0 0,0", {}, "row 3: the scores p_a and p_b are all 0"),
        ("p_a,p_b 1,0 NaN,0.3 0,1", {}, "row 3: p_a is missing, and the other scores add up to 0.3"),
        ("p_a,p_b 1,-1", {}, "row 2: p_b is -1"),
        ("label,label_weight a,-2", {}, "row 2: label_weight is -2"),
        (
            "label,patient,split a,P1,train b,2,test a,p1,Test",
            {},
            "row 4: patient P1 is in test here and in train in row 2",
        ),
        ("label,split a,train b,later", {}, "row 3: split is 'later'"),
        ("label,patient a,1 b,", {}, "row 3: patient is empty"),
        ("item,label,age x,a,50 y,b,60 x,b,51", {}, "row 4: x is in row 2 too, with another age"),
        ("item,A,B x,a,a y,b,a y,b,b", {"raters": ["A", "B"]}, "row 4: y is in row 3 too. Keep one"),
        ("item,label,path x,a,1.png x,b,2.png", {}, "row 3: path is 2.png, but an earlier row"),
        ("item,annotator,label,patient x,1,a,7 x,2,a,8", {}, "row 3: patient is 8, but an earlier row"),
        ("item,annotator,label x,,a", {}, "row 2: annotator is empty"),
        ("item,diagnosis x,a", {}, "holds no labels"),
        ("item,label x,a", {"label": "grade"}, "no column 'grade'. It has item and label"),
        ("label a b", {"order": ["a"]}, "names b, which --order leaves out"),
        ("label,n_slices,n_lesions a,30,2", {}, "Rename the p_ or n_ columns"),
        ("label " + " ".join(map(str, range(1001))), {}, "1,001 classes"),
    ],
)
def test_faults_name_the_row_and_the_cause(tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **columns)


@pytest.mark.parametrize("header", ["Patient ID", "patient_id", "PatientNo.", "subject", "Case number"])
def test_patients_are_known_under_their_usual_names(header):
    table = pd.DataFrame({"case": ["x", "y"], header: ["007", "8"], "label": ["a", "b"]})
    assert read_labels(table).labels.patients.tolist() == ["007", "8"]


@pytest.mark.parametrize(
    "text", ["who,label\nP_01,control\nP_02,patient\n", "label,file,who\npatient,P_1.png,P_1\ncontrol,N_2.png,N_2\n"]
)
def test_a_row_that_looks_like_a_header_is_not_taken_for_it(text, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    assert read_labels(tmp_path / "labels.csv").labels.classes == ("control", "patient")
