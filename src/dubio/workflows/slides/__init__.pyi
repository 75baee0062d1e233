from .demo import demo_slides as demo_slides
from .embed import embed_slides as embed_slides
from .evaluate import evaluate_slides as evaluate_slides
from .map import map_slides as map_slides
from .options import Cutting as Cutting
from .options import Outlining as Outlining
from .options import SlideTraining as SlideTraining
from .train import train_slides as train_slides
