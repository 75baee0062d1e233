"""Any table that is written in any supported form reads back whole."""

import csv

import numpy as np
import pandas as pd
import pytest

from dubio.tables import read_table

WORDS = ["", "007", "7", "1.50", "1,5", "NA", "None", "5 µm", "Gefäß", "a, b", "a;b", "x|y", '"', '2"', '"so" big']
WORDS += ["one\ntwo", "firm, round\nand deep", "label", "it's", "x" * 200]


@pytest.mark.parametrize("seed", range(120))
def test_a_table_reads_back_whole(tmp_path, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    names = random.permutation(["item", "label", *pick([], ["note"], ["note", "size, in µm", "site"])]).tolist()
    rows = [[f"s{row}" if name == "item" else pick(*WORDS) for name in names] for row in range(pick(1, 7, 150))]
    grid = [*pick([], [["Second reading"], []]), names]
    for row in rows:
        grid += [*pick([], [], [], [[]], [[""] * len(names)]), row]
    if seed % 6:
        path = tmp_path / pick("table.csv", "table.tsv", "table.txt")
        form = {"lineterminator": pick("\n", "\r\n"), "quoting": pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)}
        with path.open("w", newline="", encoding=pick("utf-8", "utf-8-sig", "utf-16", "cp1252")) as file:
            csv.writer(file, delimiter=pick(*",;\t|"), **form).writerows(grid)
    else:
        pd.DataFrame(grid).to_excel(path := tmp_path / "table.xlsx", header=False, index=False)
    table = read_table(path, ["item", "label"], measures=pick(False, True))
    assert table.columns == names
    assert table.carried(tmp_path).to_numpy().tolist() == rows
    assert [grid[number - 1] for number in table.row_numbers] == rows
