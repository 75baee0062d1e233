"""What the report on a model and its labels is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dubio.labels import Labels
from dubio.results import Names

if TYPE_CHECKING:
    from dubio.audit import Audit
    from dubio.inputs.samples import Samples
    from dubio.metrics import Evaluation
    from dubio.report.page import Section
    from dubio.results import Epoch


@dataclass(frozen=True)
class Findings:
    """All that a command found. A part that is missing leaves its section out.

    Attributes
    ----------
    title, subtitle
        The page's.
    labels
        Every item's, with the split.
    test, cross_validated
        The scores on the test split, and of the pooled out-of-fold predictions.
    audit
        The verdicts on the labels, of all the items or of some.
    history
        The epochs of the model's training.
    samples
        The inputs of `labels`, row for row, for the gallery.
    settings
        How the result was made.
    lead, notes
        More opening sentences: before all the others, and before the advice on what to do next.
    true_test
        Whether the test labels are known to be right.
    reference
        Whether all the labels are.
    sensitivity
        That which the operating point was fixed for.
    sections
        More sections, which come before the settings.
    simulated
        Whether the data, or those that the model was trained on, were simulated.
    names
        What to call samples, patients and raters.
    """

    title: str
    labels: Labels
    test: "Evaluation | None" = None
    cross_validated: "Evaluation | None" = None
    audit: "Audit | None" = None
    history: "Sequence[Epoch]" = ()
    samples: "Samples | None" = None
    settings: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    sections: "Sequence[Section]" = ()
    simulated: bool = False
    subtitle: str = ""
    lead: Sequence[str] = ()
    true_test: bool = False
    reference: bool = False
    sensitivity: float | None = None
    names: Names = field(default_factory=Names)

    @property
    def evaluation(self) -> "Evaluation | None":
        """The scores to show in full: the test's, or failing those the cross-validated ones."""
        return self.test or self.cross_validated

    @property
    def against_truth(self) -> bool:
        """Whether the scores that are shown in full are against labels known to be right."""
        return self.reference or (self.true_test and self.test is not None)
