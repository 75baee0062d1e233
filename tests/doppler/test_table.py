import pytest

from dubio.base.errors import InputError
from dubio.doppler.table import read_recordings


def test_cells_win_over_defaults_and_a_patient_keeps_their_zeros(tmp_path):
    (tmp_path / "t.csv").write_text("Recording;Patient;Probe_MHz;Angle;Layout\na.wav;007;2,5;30;QI\nb.wav;;;;\n")
    first, second = read_recordings(tmp_path / "t.csv", probe_mhz=2)[1]
    assert (first.patient, first.probe.mhz, first.probe.angle, first.layout) == ("007", 2.5, 30, "qi")
    assert (second.patient, second.probe.mhz, second.probe.angle, second.layout) == ("b.wav", 2, 0, "auto")


def test_a_folder_stands_for_its_sound_files(tmp_path):
    for name in ("b.FLAC", "a.wav", "._a.wav", "notes.txt"):
        (tmp_path / name).touch()
    assert [entry.path.name for entry in read_recordings(tmp_path)[1]] == ["a.wav", "b.FLAC"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,patient\na.wav,1", "no recording column"),
        ("recording,patient\na.wav,1\n./a.wav,2", "row 3: ./a.wav is listed twice"),
        ("recording,angle\na.wav,90", "row 2: angle is 90"),
        ("recording,probe_mhz\na.wav,2000000", "row 2: probe_mhz is 2e"),
        ("recording,layout\na.wav,stereo", "row 2: layout is 'stereo'"),
    ],
)
def test_names_the_row_at_fault(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_recordings(tmp_path / "t.csv")


def test_headers_may_have_spaces_for_underscores(tmp_path):
    (tmp_path / "table.csv").write_text('Recording,"Probe\nMHz",Patient ID\na.wav,2.5,P1\n')
    (entry,) = read_recordings(tmp_path / "table.csv")[1]
    assert (entry.probe.mhz, entry.patient) == (2.5, "P1")
