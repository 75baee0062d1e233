"""What commands produce: predictions, training records, and the folders that hold their output."""

from dubio.results.decision import Decision
from dubio.results.history import Epoch
from dubio.results.inputs import Inputs
from dubio.results.names import Names
from dubio.results.output import Job, Output, Workspace, produce
from dubio.results.predictions import Predictions

__all__ = ["Decision", "Epoch", "Inputs", "Job", "Names", "Output", "Predictions", "Workspace", "produce"]
