"""LazySlide's features for every 448-pixel tile of a slide. The peers' Python runs this with SLIDE and OUTPUT.npz."""

import sys

import lazyslide
import numpy as np
import timm
import torch
import wsidata
from torchvision.transforms import v2

if __name__ == "__main__":
    # The whole slide is tissue, so LazySlide is spared the search for it and both tools get the same tiles.
    slide = wsidata.open_wsi(sys.argv[1])
    lazyslide.pp.tile_tissues(slide, 448, tissue_key=None)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True, num_classes=0).eval()
    # Its own transform would shrink the tiles to 224 pixels, which gives other features.
    colours = v2.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    transform = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), colours])
    features = lazyslide.tl.feature_extraction(slide, network, transform=transform, return_features=True)
    np.savez(sys.argv[2], features=features, coords=slide.shapes["tiles"].bounds[["minx", "miny"]].astype(int))
