import pytest

from dubio import InputError
from dubio.labels import Columns
from dubio.slides.table import read_slide_table


def read(tmp_path, text, **options):
    (tmp_path / "slides.csv").write_text(text)
    return read_slide_table(tmp_path / "slides.csv", **options)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "Cohort 3\nSlide;Grade;MPP;outlines\nx\\a.svs;1.0;0,25;a.xml\n\ny/A.svs;;;\n"
    table = read(tmp_path, text, columns=Columns(label="grade"), mpp=0.5)
    assert [(each.path, each.stem, each.label, each.mpp, each.outlines) for each in table.entries] == [
        (tmp_path / "x/a.svs", "a", "1", 0.25, tmp_path / "a.xml"),
        (tmp_path / "y/A.svs", "A-2", "", 0.5, None),
    ]
    assert table.labels.groups.tolist() == [0, 1]
    assert table.labels.weights.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,patient\na.svs,1\n", "no column 'slide'"),
        ("slide,patient\na.svs,1\n./a.svs,2\n", "row 3: a.svs is in row 2 too"),
        ("slide,patient\n,1\n", "row 2: slide is empty"),
        ("slide,mpp\na.svs,0\n", "row 2: mpp is 0"),
        ("slide,patient,split\na.svs,7,train\nb.svs,7,test\n", "patient 7 is in test here and in train"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
