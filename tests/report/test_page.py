import base64
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np

from dubio import report
from dubio.inputs.samples import Preview

SVG = "{http://www.w3.org/2000/svg}"


def svg(uri):
    return ElementTree.fromstring(base64.b64decode(uri.partition(",")[2]))


def test_every_block_escapes_its_text():
    name = '"><script>'
    blocks = [
        report.Text(name),
        report.Tiles([report.Stat(name, name, name)]),
        report.Grid([name], [[name, report.Stat(name, name), report.Bar(0.5, name, detail=name)]], name, name),
        report.Facts({name: name}),
        report.Matrix(np.eye(1), [name], name, name, name, name),
        report.Chart("", name, name, {name: "#000"}),
        report.Gallery([report.Card(name, {name: name}, image="data:,")]),
    ]
    html = report.Page(name, [name], [report.Section(name, [report.Fold(name, [report.Row(blocks)])])]).html()
    assert "<script" not in html
    assert html.count("&lt;script&gt;") > 30


def test_a_page_carries_its_notices_and_no_empty_section():
    sections = [report.Section("Nothing here", [])]
    real, simulated = (report.Page("Title", [], sections, simulated=each).html() for each in (False, True))
    assert "not a medical device" in real
    assert "Nothing here" not in real
    assert ("Simulated data" in real, "Simulated data" in simulated) == (False, True)


def test_names_stay_text_in_a_plot_whatever_the_users_settings():
    names = ["$x$", "_a", "<b>", r"$\oops$", "癌"]
    with matplotlib.rc_context({"text.usetex": True}):
        with report.drawing() as figure:
            figure.subplots().bar(names, range(5))
            block = report.chart(figure)
        assert matplotlib.rcParams["text.usetex"]
    assert set(names) <= {text.text for text in svg(block.source).iter(f"{SVG}text")}


def test_a_long_trace_keeps_a_spike_of_one_point():
    signal = np.zeros((1, 100_000))
    signal[0, 50_001] = 1
    picture = svg(report.preview_uri(Preview("trace", signal, sample_rate=1000)))
    points = np.array(re.findall(r"(\d+),(\d+)", picture.find(f"{SVG}polyline").get("points")), dtype=int)
    assert points[points[:, 1] < 100, 0].tolist() == [300]
    assert picture.find(f"{SVG}text").text == "100 s"
