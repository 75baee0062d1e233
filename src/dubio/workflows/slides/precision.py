"""The precision in which a cohort is encoded."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dubio.base.errors import InputError, choose
from dubio.base.progress import say
from dubio.models.encoder import Encoder
from dubio.slides import Tiles, Tiling
from dubio.slides.cohort import grid_of
from dubio.slides.table import Entry
from dubio.training.settings import PRECISIONS

_EXAMPLE_SLIDES = 4


def at_precision(encoder: Encoder, precision: str, slides: Sequence[Entry], tiling: Tiling) -> Encoder:
    """The encoder as it is, or for "int8" a stand-in that is calibrated on tiles from across the slides."""
    choose(dict.fromkeys([*PRECISIONS, "int8"]), precision, "precision")
    if precision != "int8":
        return encoder
    from dubio.training.int8 import EXAMPLES, Int8Encoder

    say("Converting the encoder to int8.")
    chosen, examples = slides[:: -(-len(slides) // _EXAMPLE_SLIDES)], []
    for entry in chosen:
        with suppress(InputError):  # A broken slide is reported when its turn comes.
            tiles = Tiles.of(grid_of(entry, tiling), tiling)
            examples.append(tiles.load(np.linspace(0, len(tiles) - 1, EXAMPLES // len(chosen), dtype=int)))
    return Int8Encoder(encoder, np.concatenate(examples)) if examples else encoder
