"""The methods that `--method` can name."""

from functools import partial

from dubio import losses
from dubio.methods.auto import Auto
from dubio.methods.confusion import AnnotatorConfusion, ForwardCorrection
from dubio.methods.elr import EarlyLearning, EarlyLearningPlus
from dubio.methods.method import Method
from dubio.methods.plain import GeneralizedJensenShannon, minimising
from dubio.methods.tnf import Tnf

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "ce": minimising(losses.cross_entropy, hard=True),
    "soft-ce": minimising(losses.cross_entropy),
    "sce": minimising(losses.symmetric_cross_entropy, hard=True),
    "jsd": minimising(losses.jensen_shannon),
    "geo-jsd": minimising(losses.geometric_jensen_shannon),
    "gjs": GeneralizedJensenShannon,
    "gce": minimising(losses.generalized_cross_entropy),
    "lsr": minimising(partial(losses.cross_entropy, smoothing=0.1)),
    "cm": AnnotatorConfusion,
    "forward": ForwardCorrection,
    "elr": EarlyLearning,
    "elr+": EarlyLearningPlus,
    "nr": minimising(losses.noise_rectifying),
    "tnf": Tnf,
}
