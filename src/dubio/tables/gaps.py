"""The ways in which people write that a cell has no value."""

GAPS = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "?", ".", "-", "--", "–", "—"})
# Among text these are answers: a pain of "none" is no gap.
NO_MEASUREMENT = GAPS | {"none", "unknown", "missing", "nd", "not done", "not measured", "not recorded"}
