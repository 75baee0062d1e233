"""Samples: features, images and signals, each with the preprocessing that a run carries."""

from dubio.inputs.encoding import FeaturePreprocessing
from dubio.inputs.features import ArraySource, Features
from dubio.inputs.reader import Reading, read_samples
from dubio.inputs.samples import Preview, Samples

__all__ = ["ArraySource", "FeaturePreprocessing", "Features", "Preview", "Reading", "Samples", "read_samples"]
