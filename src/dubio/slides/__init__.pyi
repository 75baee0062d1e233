from .grid import Grid as Grid
from .grid import tissue_grid as tissue_grid
from .reading import Slide as Slide
from .reading import open_slide as open_slide
from .tiles import Tiles as Tiles
from .tiling import Tiling as Tiling
