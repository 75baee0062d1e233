import numpy as np
import pytest
import torch
from torch import nn

from dubio.inputs.arrays import ImageArray
from dubio.models.encoder import Encoder
from dubio.models.freezing import frozen, least_cosine
from dubio.models.inference import infer
from dubio.training import embedding
from tests.planted import write_encoder

PIXELS = torch.randint(256, (6, 64, 64, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


@pytest.fixture
def encoder(tmp_path):
    encoder = Encoder.pretrained(write_encoder(tmp_path), 64, taps=True).requires_grad_(False)
    for layer in encoder.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                values.uniform_(0.5, 1)
    return encoder


def test_folding_takes_out_every_batch_norm_and_changes_neither_features_nor_the_original(encoder):
    expected, fast = encoder(PIXELS), frozen(encoder, PIXELS[:2], bfloat16=False)
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in fast.modules())
    torch.testing.assert_close(fast(PIXELS), expected, rtol=1e-4, atol=1e-4)
    assert torch.equal(encoder(PIXELS), expected)


def test_a_convolution_whose_output_goes_elsewhere_too_is_left_alone():
    class Forked(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.norm = nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)
            self.norm.running_mean += 5

        def forward(self, images):
            maps = self.convolution(images)
            return (self.norm(maps) + maps).flatten(1)

    assert frozen(forked := Forked(), torch.randn(2, 3, 4, 4), bfloat16=False) is forked


def test_bfloat16_is_taken_only_where_the_features_stay_the_same(encoder):
    reduced = frozen(encoder, PIXELS[:2], bfloat16=True)
    assert 0.999 <= least_cosine(reduced(PIXELS), encoder(PIXELS)) < 1 - 1e-7

    # Its features are differences of large values, and only the last example has any.
    touchy = nn.Sequential(nn.Linear(3, 1, bias=False), nn.Flatten())
    touchy[0].weight.data = torch.tensor([[1.0, -1.0, 0.0]])
    images = PIXELS.float()
    images[-1] = 1000 + images[-1, ..., :1] + images[-1] / 255
    assert not torch.equal(frozen(touchy, images[:-1], bfloat16=True)(images), touchy(images))
    assert torch.equal(frozen(touchy, images, bfloat16=True)(images), touchy(images))


def test_flat_images_stay_in_float32_whatever_shares_their_batch(encoder):
    glass = 240 + PIXELS // 64
    reduced, exact = (frozen(encoder, PIXELS, bfloat16=choice) for choice in (True, False))
    mixed = reduced(torch.stack([PIXELS[0], glass[1], PIXELS[2]]))
    torch.testing.assert_close(mixed[1], exact(glass)[1])
    torch.testing.assert_close(reduced(glass), exact(glass))
    assert not torch.allclose(mixed[0], exact(PIXELS)[0], rtol=1e-4)
    # They cannot vouch for bfloat16 either.
    assert torch.equal(frozen(encoder, glass, bfloat16=True)(PIXELS), exact(PIXELS))


def test_bfloat16_keeps_the_faint_edges_that_the_first_layer_finds():
    class Edges(nn.Module):
        def __init__(self):
            super().__init__()
            self.difference = nn.Conv2d(3, 1, 1, bias=False)
            self.difference.weight.data = torch.tensor([1.001, -1.0, 0.0]).view(1, 3, 1, 1)

        def forward(self, pixels):
            return self.difference(pixels.permute(0, 3, 1, 2).float()).flatten(1)

    edges, grey = Edges(), PIXELS[..., :1].expand(-1, -1, -1, 3)
    torch.testing.assert_close(
        frozen(edges, PIXELS, bfloat16=True)(grey), grey[..., 0].flatten(1) / 1000, rtol=0.01, atol=0
    )


def test_bfloat16_is_checked_on_samples_from_start_to_end_unless_they_are_few(encoder, monkeypatch):
    seen = []
    monkeypatch.setattr(embedding, "frozen", lambda _, images, bfloat16: seen.append((images, bfloat16)) or encoder)
    numbered = ImageArray(np.arange(256, dtype=np.uint8)[:, None, None, None].repeat(64, 1).repeat(64, 2).repeat(3, 3))
    for count in (256, 255):
        next(embedding.encode(encoder, numbered, np.arange(count), torch.device("cpu"), "bfloat16"))
    checked = [(images[:, 0, 0, 0].tolist(), bfloat16) for images, bfloat16 in seen]
    assert checked == [(list(range(0, 256, 8)), True), ([0, 1], False)]


def test_a_batch_to_a_core_keeps_the_order_and_gives_the_cores_back(encoder):
    before, rows = torch.get_num_threads(), np.array([5, 0, 3, 1, 2, 4])
    torch.set_num_threads(2)
    try:
        threads = []
        results = list(
            infer(
                encoder,
                lambda x: threads.append(torch.get_num_threads()) or encoder(x),
                ImageArray(PIXELS.numpy()),
                rows,
                1,
            )
        )
        assert (set(threads), torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(
        torch.cat([features for _, features in results]), encoder(PIXELS[rows]), rtol=1e-4, atol=1e-4
    )
