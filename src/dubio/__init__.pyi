from . import losses as losses
from . import metrics as metrics
from .base.errors import InputError as InputError
from .estimator import Classifier as Classifier
from .labels import Columns as Columns
from .labels import Noise as Noise
from .labels import add_noise as add_noise
from .labels import read_labels as read_labels
from .results import Output as Output
from .training.run import Run as Run
from .workflows.audit import audit_labels as audit_labels
from .workflows.consensus import combine_votes as combine_votes
from .workflows.consensus import consensus as consensus
from .workflows.demo import demo as demo
from .workflows.doppler.detection import detect_emboli as detect_emboli
from .workflows.doppler.importing import import_doppler as import_doppler
from .workflows.doppler.simulation import simulate_doppler as simulate_doppler
from .workflows.evaluate import evaluate as evaluate
from .workflows.find_errors import find_label_errors as find_label_errors
from .workflows.predict import predict as predict
from .workflows.train import train as train

__version__: str
