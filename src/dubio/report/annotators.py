"""What the report on a panel's votes says of each rater."""

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.labels.consensus import TOO_FEW_VOTES, Consensus, votes_of
from dubio.report.blocks import Bar, Block, Fold, Grid, Matrix, Row, Stat, Text
from dubio.report.page import Section
from dubio.report.wording import percent, span

_UNFOLDED_RATERS = 12
_MOST_RATERS = 500
_MOST_MATRICES = 60
_CLASSES_IN_COLUMNS = 4
_CLASSES_IN_MATRICES = 16
_ENOUGH_VOTES = 20
_CLEAR_LEANING = 0.08
_FALSE_ALARM = 0.05


def annotator_sentences(consensus: Consensus) -> list[str]:
    """The range of the raters' accuracy, the clearest bias, and what both rest on."""
    votes, judged = votes_of(consensus.labels), consensus.annotators
    busy = np.flatnonzero(judged.votes >= min(_ENOUGH_VOTES, np.median(judged.votes[judged.votes > 0])))
    busy = busy[np.isfinite(judged.accuracy.value[busy])]
    if not votes.named or len(busy) < 2:
        return []
    sentences = [f"Estimated accuracy runs {_range(judged.accuracy.value, busy, votes.annotators)}."]
    # Never naming a rare finding still gives a high accuracy.
    rare = int(judged.counts.sum(axis=(0, 2)).argmin())
    found = judged.confusion.value[:, rare, rare]
    if len(consensus.labels.classes) == 2 and len(met := busy[np.isfinite(found[busy])]) > 1:
        name = consensus.labels.classes[rare]
        sentences.append(f"On the rarer class, “{name}”, it runs {_range(found, met, votes.annotators)}.")
    if leanings := _leanings(consensus):
        rater, leaning = next(iter(leanings.items()))
        sentences.append(f"Rater “{votes.annotators[rater]}” {leaning}.")
    caveat = "There is no gold standard here: a mistake that most raters share passes for the truth."
    if np.median(consensus.votes[consensus.labels.labelled]) <= TOO_FEW_VOTES:
        caveat += " So few votes an item cannot show how often raters err together, so the probabilities are rough."
    if np.count_nonzero(judged.votes) == 2:
        caveat += " Two raters' votes alone cannot show which of them is the better."
    return [" ".join(sentences), caveat]


def annotator_sections(consensus: Consensus) -> list[Section]:
    """Each rater's accuracy, and their confusion matrix. Of many raters, those who voted most come first."""
    judged = consensus.annotators
    if not votes_of(consensus.labels).named:
        return [Section("How the votes go wrong", _matrices(consensus, np.array([0])))]
    raters = np.flatnonzero(judged.votes)
    text = Text(
        "Accuracy is the share of a rater's votes that are expected to be right, judging by everyone's votes. "
        "Small figures and whiskers are 95% intervals. annotators.csv has every figure."
    )
    if len(raters) <= _UNFOLDED_RATERS:
        table: list[Block] = [_table(consensus, raters)]
        matrices = _matrices(consensus, raters)
    else:
        raters = raters[np.argsort(-judged.votes[raters], kind="stable")]
        first, rest = raters[:_UNFOLDED_RATERS], raters[_UNFOLDED_RATERS:_MOST_RATERS]
        table = [
            _table(consensus, first, "Those who voted most"),
            Fold(f"{len(rest):,} more", [_table(consensus, rest)]),
        ]
        matrices = _matrices(consensus, first[:6])
        if more := _matrices(consensus, raters[6:_MOST_MATRICES]):
            matrices.append(Fold(f"{len(raters[6:_MOST_MATRICES])} more", more))
    guide = Text(
        "Each row is a true class, and shows how the rater's answers to it are expected to fall. "
        "A rare class's row rests on few cases, and is rough."
    )
    return [
        Section("The raters", [text, *table]),
        Section("How each rater goes wrong", matrices and [guide, *matrices]),
    ]


def _range(shares: FloatArray, raters: IntArray, names: tuple[str, ...]) -> str:
    worst, *_, best = raters[np.argsort(shares[raters], kind="stable")]
    return f"from {_whole(shares[worst])} (rater “{names[worst]}”) to {_whole(shares[best])} (rater “{names[best]}”)"


def _table(consensus: Consensus, raters: IntArray, title: str = "") -> Grid:
    judged, names, leanings = consensus.annotators, votes_of(consensus.labels).annotators, _leanings(consensus)
    classes = consensus.labels.classes if len(consensus.labels.classes) <= _CLASSES_IN_COLUMNS else ()
    (low, high), (lowest, highest) = judged.accuracy.interval, judged.confusion.interval

    def row(rater: int) -> list[str | Stat | Bar]:
        accuracy, ends = judged.accuracy.value[rater], (low[rater], high[rater])
        found = (
            Stat(
                _whole(judged.confusion.value[rater, at, at]),
                span(lowest[rater, at, at], highest[rater, at, at], _whole),
            )
            for at in range(len(classes))
        )
        bar = Bar(accuracy, _whole(accuracy), ends, detail=span(*ends, _whole))
        return [names[rater], *([leanings.get(rater, "")] if leanings else []), f"{judged.votes[rater]:,}", bar, *found]

    named = ["Rater", "Leaning"] if leanings else ["Rater"]
    header = [*named, "Votes", "Accuracy", *(f"Right on “{name}”" for name in classes)]
    caption = "The share right on a disease is the rater's sensitivity; on its absence, their specificity."
    return Grid(header, [row(rater) for rater in raters], title, caption * (len(classes) == 2), len(named))


def _matrices(consensus: Consensus, raters: IntArray) -> list[Block]:
    classes, names = consensus.labels.classes, votes_of(consensus.labels).annotators
    if len(classes) > _CLASSES_IN_MATRICES or not len(raters):
        return []
    confusion = consensus.annotators.confusion.value
    blocks = [
        Matrix(confusion[rater], classes, "Truth", "Answer", names[rater] and f"Rater “{names[rater]}”", shares=True)
        for rater in raters
    ]
    width = 5 * len(classes) + min(max(map(len, classes)), 18)
    return [Row(blocks, columns=3 if width <= 30 else 2 if width <= 56 else 1)]


def _leanings(consensus: Consensus) -> dict[int, str]:
    """Words for the raters who give one answer clearly too often or too seldom, the clearest first."""
    counts = consensus.annotators.counts
    votes = counts.sum(axis=(1, 2)).clip(min=1e-9)[:, None]
    said, due = counts.sum(axis=1) / votes, counts.sum(axis=2) / votes
    # McNemar's test: only the votes on which the rater and the consensus differ bear on it.
    differing = said + due - 2 * np.diagonal(counts, axis1=1, axis2=2) / votes
    clarity = np.abs(said - due) / np.sqrt(differing / votes + 1e-12) * (np.abs(said - due) >= _CLEAR_LEANING)
    beyond_chance = np.sqrt(2 * np.log(said.size / _FALSE_ALARM))  # Among many raters, some lean by chance.
    # With two classes both say the same. Clinicians think in the finding: the second class, or a rare first.
    finding = int(counts[:, 0].sum() > 0.4 * counts.sum())
    clearest = clarity.argmax(axis=1) if said.shape[1] > 2 else np.full(len(said), finding)
    return {
        int(
            rater
        ): f"says “{consensus.labels.classes[at]}” too {'often' if said[rater, at] > due[rater, at] else 'seldom'} "
        f"({_whole(said[rater, at])}; expected {_whole(due[rater, at])})"
        for rater in np.argsort(-clarity.max(axis=1), kind="stable")
        if clarity[rater, at := clearest[rater]] > beyond_chance
    }


def _whole(share: float) -> str:
    return percent(share, 0)
