"""What commands produce: predictions, and the folders that hold their output."""

from dubio.results.output import Job, Output, Workspace, produce
from dubio.results.predictions import Predictions

__all__ = ["Job", "Output", "Predictions", "Workspace", "produce"]
