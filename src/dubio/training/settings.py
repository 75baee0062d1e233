"""The choices that a user can make about training."""

from collections.abc import Sequence
from dataclasses import dataclass

from dubio.base.errors import InputError, choose

PRECISIONS = ("auto", "float32", "bfloat16")

_TRUSTING_METHODS = ("auto", "ce", "soft-ce")


@dataclass(frozen=True)
class Settings:
    """How to train. The defaults suit any data; None leaves a choice to the network's own recipe.

    Attributes
    ----------
    method
        A name from `dubio.methods.registry.METHODS`.
    model
        For images a timm encoder, for signals a network, and for features "linear", "mlp" or "trees".
    reference
        Whether the labels are the reference standard, so that none is flagged or discounted.
    finetune
        Whether an image encoder is trained too.
    flips
        Whether fine-tuning may mirror images and turn them by quarters.
    folds
        How many parts to cross-validate in; 0 for none.
    balance
        How far rare classes are weighted up: 0 not at all, 1 until every class weighs the same. By default they
        are not, so that the probabilities reflect the prevalence; on slides it is 0.5.
    size
        The side in pixels at which the encoder sees images.
    calibrate
        Whether held-out labels rescale the model's confidence. Turn it off to see what a loss does by itself.
    positive
        The classes that count as a finding, as in "any cancer".
    sensitivity
        The share of held-out positives that the operating point must find. None takes the most probable class.
    refer
        The largest share of held-out samples, the least sure ones, that may be referred to a person.
    device
        "auto", or a torch device such as "cpu" or "cuda:1".
    precision
        That of encoders and large networks: "float32", "bfloat16", or "auto" for the faster on this hardware.
    compile
        Whether networks, but for heads, train through `torch.compile`. That is meant for long runs on a card.
    """

    method: str = "auto"
    model: str | None = None
    finetune: bool = False
    flips: bool = False
    folds: int = 5
    seed: int = 0
    balance: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    size: int | None = None
    calibrate: bool = True
    positive: Sequence[str] = ()
    sensitivity: float | None = None
    refer: float = 0.1
    device: str = "auto"
    precision: str = "auto"
    compile: bool = False
    reference: bool = False

    def __post_init__(self) -> None:
        choose(dict.fromkeys(PRECISIONS), self.precision, "precision")
        if self.folds < 0 or self.folds == 1:
            raise InputError(f"The number of folds must be 2 or more, or 0 for none, not {self.folds}.")
        for name in ("balance", "sensitivity", "refer"):
            if (value := getattr(self, name)) is not None and not 0 <= value <= 1:
                raise InputError(f"--{name} must be from 0 to 1, not {value}.")
        if self.reference and self.method not in _TRUSTING_METHODS:
            raise InputError(
                f"--reference discounts no label, but the method {self.method} does. Leave one of them out."
            )
        if self.sensitivity is not None and not self.positive:
            raise InputError("--sensitivity needs to know which classes are findings. Name them with --positive.")
        for name, least in {"seed": 0, "epochs": 1, "batch_size": 2, "size": 8}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"The {name.replace('_', ' ')} must be {least} or more, not {value}.")
        if self.learning_rate is not None and not self.learning_rate > 0:
            raise InputError(f"The learning rate must be above 0, not {self.learning_rate}.")
