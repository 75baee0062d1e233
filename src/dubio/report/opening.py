"""The top of the report: how good the model is, how many labels look wrong, and what to do next."""

import math

from dubio.audit import Audit
from dubio.audit.verdicts import WrongLabels
from dubio.base.errors import listing
from dubio.metrics import Evaluation
from dubio.metrics.bootstrap import Estimate
from dubio.report.blocks import Block, Stat, Tiles
from dubio.report.copies import copy_sentences
from dubio.report.estimates import MEASURES, phrase, stat
from dubio.report.findings import Findings
from dubio.report.panel import rater_verdict
from dubio.report.suspects import suspect_sentences
from dubio.report.wording import counted, decimal, percent

_FEW_PATIENTS = 10
_FEW_SAMPLES = 50
_WEAK_SENSITIVITY = 0.5
_NOISY_REFERENCE = "These scores are against the labels as given, which may themselves be wrong."


def opening_sentences(findings: Findings) -> list[str]:
    """The result in plain words."""
    sentences = list(findings.lead)
    if evaluation := findings.evaluation:
        sentences.append(_how_good(evaluation, tested=findings.test is not None))
        if merged := evaluation.merged:
            sentences.append(
                f"For {listing(evaluation.positive)} against the rest, sensitivity is {phrase(merged.sensitivity)} "
                f"and specificity {phrase(merged.specificity)}.{_shortfall(merged.sensitivity, findings.sensitivity)}"
            )
        if evaluation.raters:
            sentences.append(rater_verdict(evaluation.raters))
        sentences.append(" ".join([*([] if findings.against_truth else [_NOISY_REFERENCE]), *_limits(evaluation)]))
    if findings.audit:
        sentences.append(" ".join([_how_many_wrong(findings.audit), *suspect_sentences(findings.audit)]))
    sentences.append(" ".join(copy_sentences(findings)))
    return list(filter(None, [*sentences, *findings.notes, _next_step(findings)]))


def headline(findings: Findings) -> list[Block]:
    """The few figures to see first."""
    stats = []
    if evaluation := findings.evaluation:
        overall = evaluation.scores.overall
        for key in ("accuracy", "balanced_accuracy", "weighted_kappa" if "weighted_kappa" in overall else "mcc", "auc"):
            stats.append(stat(overall[key], MEASURES[key].form, MEASURES[key].name))
    if (audit := findings.audit) and not audit.reference:
        wrong = f"of {audit.labels.labelled.sum():,}; {_range(audit.wrong_labels)} may be wrong"
        stats.append(Stat(f"{audit.flagged.sum():,}", wrong, "Labels flagged"))
    return [Tiles(stats)] if stats else []


def _how_good(evaluation: Evaluation, *, tested: bool) -> str:
    scores = evaluation.scores
    samples = counted(scores.samples, "test sample" if tested else "held-out sample")
    whom = f"{samples} from {counted(scores.patients, 'patient')}" if evaluation.by_patient else samples
    commonest = max(each.count for each in scores.classes.values()) / scores.samples
    others = {"MCC": scores.overall["mcc"].value, "AUC": scores.overall["auc"].value}
    known = " and ".join(f"an {name} of {decimal(value)}" for name, value in others.items() if math.isfinite(value))
    return (
        f"On {whom}, the model agrees with "
        f"{phrase(scores.overall['accuracy'])} of the labels{f', with {known}' if known else ''}. "
        f"Always naming the commonest class would score {percent(commonest)}."
    )


def _limits(evaluation: Evaluation) -> list[str]:
    scores = evaluation.scores
    limits = []
    if _near_chance(evaluation):
        limits.append("The model cannot be shown to do better than chance.")
    elif missed := [name for name, each in scores.classes.items() if each.sensitivity.high < _WEAK_SENSITIVITY]:
        advice = "" if evaluation.merged else " To find more of a class, train with --positive and --sensitivity."
        limits.append(f"The model misses most of the samples labelled {listing(missed, 4)}.{advice}")
    if absent := [name for name, each in scores.classes.items() if not each.count]:
        limits.append(f"None of the scored samples is labelled {listing(absent, 4)}.")
    if evaluation.by_patient and scores.patients < _FEW_PATIENTS:
        limits.append(f"With only {counted(scores.patients, 'patient')}, the scores are a rough guide.")
    elif scores.samples < _FEW_SAMPLES:
        limits.append(f"With only {counted(scores.samples, 'sample')}, the scores are a rough guide.")
    return limits


def _near_chance(evaluation: Evaluation) -> bool:
    # A model that ranks well may still never name a rare class, and then has an MCC of 0.
    overall = evaluation.scores.overall
    return overall["mcc"].low <= 0 and not overall["auc"].low > 0.5


def _shortfall(found: Estimate, asked: float | None) -> str:
    if asked is None or not found.value < asked:
        return ""
    by_chance = "by more than chance explains" if found.high < asked else "though chance could explain that"
    return f" That misses the sensitivity of {percent(asked)} that was asked for, {by_chance}."


def _range(wrong: WrongLabels) -> str:
    """Rounded outwards."""
    low, high = math.floor(1000 * wrong.low) / 1000, max(math.ceil(1000 * wrong.high), 1) / 1000
    return f"{percent(low, 1 if low else 0)} to {percent(high)}"


def _how_many_wrong(audit: Audit) -> str:
    if audit.reference:
        return "The labels were taken as the reference standard, so none is flagged or discounted."
    flagged, labelled, wrong = int(audit.flagged.sum()), int(audit.labels.labelled.sum()), audit.wrong_labels
    found = f"No label of the {labelled:,} audited is flagged."
    if flagged:
        verb = "looks" if flagged == 1 else "look"
        found = f"{flagged:,} of the {labelled:,} audited labels ({percent(flagged / labelled)}) {verb} wrong."
    if wrong.wide:
        return (
            f"{found} These data cannot tell wrong labels from hard cases: anything from {_range(wrong)} of the labels "
            "could be wrong. The top of audit.csv is the place to look."
        )
    if not wrong.low:
        return f"{found} The data allow {_range(wrong)} of the labels to be wrong."
    return f"{found} About {percent(wrong.estimate)} are wrong in all; the data allow {_range(wrong)}."


def _next_step(findings: Findings) -> str:
    evaluation, audit = findings.evaluation, findings.audit
    if audit and audit.reference:
        audit = None
    if evaluation and _near_chance(evaluation):
        flags = " Until the model learns, the audit has little to go on." if audit else ""
        return f"Next: check that each sample is paired with its own label, and add more samples if you can.{flags}"
    if audit and not audit.beats_commonest:
        return (
            "Next: look for more telling features. The model does not beat naming the commonest class, so change no "
            "label on its word."
        )
    if audit and audit.flagged.any():
        in_test = not findings.true_test and bool((audit.flagged & audit.labels.within("test")).any())
        caution = " Correcting only the flagged test labels would flatter the model: review all of those, or none."
        return (
            "Next: have someone look again at the flagged samples, from the top of audit.csv; "
            f"then correct the labels that are wrong, and train on the corrected table.{caution if in_test else ''}"
        )
    return "Next: test the model on patients from another centre or device before relying on it." if evaluation else ""
