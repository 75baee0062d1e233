import pandas as pd

import dubio


def test_the_demo_finds_most_planted_errors_and_writes_its_three_reports(tmp_path):
    dubio.demo(tmp_path)
    audit = pd.read_csv(tmp_path / "audit.csv")
    planted = audit["label"] != audit["truth"]
    assert audit.loc[planted, "flagged"].mean() > 0.9
    assert audit.loc[~planted, "flagged"].mean() < 0.05
    assert len(list(tmp_path.rglob("report.html"))) >= 3
