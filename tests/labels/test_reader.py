from itertools import permutations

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


def test_the_summary_names_the_column_for_each_role(tmp_path):
    sheet = read(tmp_path, "item,Grade,PatientName,MRN,Weight x,a,Kim,1,70 y,b,Kim,2,80", label="grade")
    assert sheet.notes == ["Columns read: item; label from Grade; patient from MRN."]
    assert read(tmp_path, "p_a,p_b 1,0").notes == ["Columns read: scores from p_a and p_b; none names patients."]


@pytest.mark.parametrize("gap", ["NA", "#N/A", "NaN", "NULL", "n/a", "?", "-"])
def test_a_word_for_a_gap_is_no_label_unless_it_is_listed_as_a_class(tmp_path, gap):
    sheet = read(tmp_path, text := f"item,label,patient 1,mild,{gap} 2,{gap},{gap} 3,None,{gap}")
    assert (sheet.labels.classes, sheet.labels.given.tolist()) == (("None", "mild"), [1, -1, 0])
    assert sheet.labels.patients is None
    assert f"Read as no label: {gap!r}" in sheet.notes[-1]
    assert read(tmp_path, text, order=["None", gap, "mild"]).labels.given.tolist() == [2, 1, 0]
    assert read(tmp_path, f"A,B x,{gap} {gap},{gap} y,y", raters=["A", "B"]).labels.given.tolist() == [0, -1, 1]


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("label - + ++", ("+", "++", "-")),
        ("label,p_NA,p_b NA,1,0 b,0,1", ("NA", "b")),
        ("given,error_probability,label NA,0,NA b,0,b", ("NA", "b")),
    ],
)
def test_a_table_may_itself_show_that_such_a_word_is_a_class(tmp_path, text, classes):
    assert read(tmp_path, text).labels.classes == classes


def test_a_row_without_a_case_stands_alone(tmp_path):
    sheet = read(tmp_path, "label,case.id a,7 b, a,7 b,NA")
    assert sheet.labels.groups.tolist() == [0, 1, 0, 2]
    assert read_labels(sheet.table.carried(tmp_path)).labels.groups.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("order", list(permutations(["label", "predicted", "p_gas", "p_solid"]))[::5])
def test_an_experts_scores_count_beside_a_predicted_column_in_any_order(order):
    table = pd.DataFrame({"label": ["gas", "solid"], "predicted": "gas", "p_gas": [0.7, 0.2], "p_solid": [0.3, 0.8]})
    np.testing.assert_allclose(read_labels(table[list(order)]).labels.distributions, [[0.7, 0.3], [0.2, 0.8]])


def test_an_ordinary_column_among_scores_is_no_class(tmp_path):
    assert read(tmp_path, "label,p_a,p_b,p_value a,0.7,0.3,0.2 b,0,1,0.01").labels.classes == ("a", "b")
    assert read(tmp_path, "label,p_a,p_b,p_c a,0.7,0.1,0.2 b,0,1,0").labels.classes == ("a", "b", "c")


@pytest.mark.parametrize("mask", ["x_mask.png", "x_mask_1.png", "x-Seg.tif", "mask_x.png", "masks/x.png"])
def test_masks_in_class_folders_are_left_out_and_named(tmp_path, mask):
    for name in ["NA/x.png", f"NA/{mask}", "mask/x.png", "mask/y_gt.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    sheet = read_labels(tmp_path)
    assert (sheet.labels.items.tolist(), sheet.labels.classes) == (
        ["NA/x.png", "mask/x.png", "mask/y_gt.png"],
        ("NA", "mask"),
    )
    assert sheet.notes[-1].startswith("Left out as masks: 1 of the files, named ")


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
        ("label,p_benign,p_cancer 0,0.9,0.1 1,0.3,0.7", {}, "its labels name none of those classes"),
        ("label,n_a,n_b,n_nodes a,2,0,9 b,0,3,1", {}, "row 2: n_nodes is the highest"),
        ("label,predicted,p_a,p_b a,a,0.7,0.3 b,b,0.2,0.8", {}, "a model's scores or an expert's"),
        ("label a NA a", {}, "row 3: 'NA' could be a class, or mean no label.*--order.*--abstain"),
        ("label AF SB NA", {}, "row 4: 'NA' could be a class"),
        ("label tumour normal NAT", {}, "row 4: 'NAT' could be a class"),
        ("label,patient a,1 b,NA a,NA", {}, "row 3: patient is empty, or NA"),
        ("label,MRN a,1 b,#N/A", {}, "row 3: MRN is empty, or NA"),
        ("item,label x,a NA,b NA,a", {}, "row 3: item is NA"),
        ("label " + " ".join(map(str, range(1001))), {}, "1,001 classes"),
    ],
)
def test_faults_name_the_row_and_the_cause(tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **columns)


@pytest.mark.parametrize(
    "header",
    [
        "Patient ID",
        "patient_id",
        "PatientNo.",
        "subject",
        "Case number",
        "MRN",
        "Patients",
        "Patient Name",
        "Patient #",
        "patient.id",
        "Patient's name",
        "Medical Record Number",
        "USUBJID",
    ],
)
def test_patients_are_known_under_their_usual_names(header):
    table = pd.DataFrame({"case": ["x", "y"], header: ["007", "8"], "label": ["a", "b"]})
    assert read_labels(table).labels.patients.tolist() == ["007", "8"]


@pytest.mark.parametrize(
    "text", ["who,label\nP_01,control\nP_02,patient\n", "label,file,who\npatient,P_1.png,P_1\ncontrol,N_2.png,N_2\n"]
)
def test_a_row_that_looks_like_a_header_is_not_taken_for_it(text, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    assert read_labels(tmp_path / "labels.csv").labels.classes == ("control", "patient")
