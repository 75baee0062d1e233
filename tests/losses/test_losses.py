"""Each loss against its formula as printed, worked in arbitrary precision."""

import mpmath as mp
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from dubio import losses


def floored_log(y, floor):
    return max(mp.log(y), floor) if y else mp.mpf(floor)


def kl(a, b):
    return mp.fsum(x * mp.log(x / z) for x, z in zip(a, b, strict=True) if x)


def ce(p, y, smoothing=0):
    return -mp.fsum(((1 - smoothing) * t + mp.mpf(smoothing) / len(y)) * mp.log(q) for q, t in zip(p, y, strict=True))


def sce(p, y, alpha=0.1, beta=1, log_zero=-4):
    return alpha * ce(p, y) - beta * mp.fsum(q * floored_log(t, log_zero) for q, t in zip(p, y, strict=True))


def js(p, y, weight=0.5, scaled=False):
    m = [weight * t + (1 - weight) * q for q, t in zip(p, y, strict=True)]
    return (weight * kl(y, m) + (1 - weight) * kl(p, m)) / (-(1 - weight) * mp.log(1 - weight) if scaled else 1)


def geometric(p, y, weight=0.5, beta=1, gamma=1, log_zero=-4):
    pairs = [(q, t, floored_log(t, log_zero) - mp.log(q)) for q, t in zip(p, y, strict=True)]
    forward, backward = mp.fsum(t * ratio for _, t, ratio in pairs), mp.fsum(-q * ratio for q, _, ratio in pairs)
    return weight * (1 - weight) * (beta * forward + gamma * backward)


def gce(p, y, q=0.7):
    return mp.fsum(t * (1 - each**q) / q for each, t in zip(p, y, strict=True))


def nr(p, y, alpha=0.01):
    alpha = mp.mpf(alpha)
    kept = [mp.fprod((1 - q) ** (1 - alpha if k == j else alpha) for k, q in enumerate(p)) for j in range(len(p))]
    return -mp.fsum(t * mp.log(1 - each) for each, t in zip(kept, y, strict=True) if t)


CASES = [
    (losses.cross_entropy, ce, {}),
    (losses.cross_entropy, ce, {"smoothing": 0.1}),
    (losses.symmetric_cross_entropy, sce, {}),
    (losses.symmetric_cross_entropy, sce, {"alpha": 2.0, "beta": 0.5, "log_zero": -9.0}),
    (losses.jensen_shannon, js, {}),
    (losses.jensen_shannon, js, {"weight": 0.875, "scaled": True}),
    (losses.geometric_jensen_shannon, geometric, {}),
    (losses.geometric_jensen_shannon, geometric, {"weight": 0.25, "beta": 2.0, "gamma": 0.5}),
    (losses.generalized_cross_entropy, gce, {}),
    *[(losses.noise_rectifying, nr, {"alpha": alpha}) for alpha in (0.0, 0.01, 0.7, 1.0)],
]
LOSSES = list(dict.fromkeys(loss for loss, _, _ in CASES))
LOGITS = [[0.3, -1.2, 2.0], [0.0, 0.0, 0.0], [25.0, -30.0, 1.0], [-200.0, 150.0, 149.0], [5.0, 5.0, -90.0]]
TARGETS = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.75, 0.25, 0.0], [0.5, 0.0078125, 0.4921875]]


def softmax(logits):
    powers = [mp.exp(logit) for logit in logits]
    return [power / mp.fsum(powers) for power in powers]


def slope(function, point, index):
    step = mp.mpf(10) ** -40
    moved = [[x + sign * step * (k == index) for k, x in enumerate(point)] for sign in (1, -1)]
    return float((function(moved[0]) - function(moved[1])) / (2 * step))


@pytest.mark.parametrize(("loss", "formula", "options"), CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 3e-5)])
def test_values_and_gradients_match_the_formula(loss, formula, options, dtype, tolerance):
    for row in LOGITS:
        for target in TARGETS:
            logits = torch.tensor([row], dtype=dtype, requires_grad=True)
            value = loss(logits, torch.tensor([target], dtype=dtype), **options)
            value.backward()
            with mp.workdps(260):
                point = [mp.mpf(x) for x in logits[0].tolist()]

                def exact(z, target=target):
                    return formula(softmax(z), target, **options)

                expected = [float(exact(point)), *(slope(exact, point, k) for k in range(3))]
            assert [value.item(), *logits.grad[0].tolist()] == pytest.approx(expected, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize(("loss", "formula", "options"), CASES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_extreme_logits_stay_finite(loss, formula, options, dtype):
    values = torch.tensor([-1e4, -50.0, 0.0, 50.0, 1e4])
    logits = torch.cartesian_prod(values, values, values).to(dtype).requires_grad_()
    for target in TARGETS:
        with torch.autocast("cpu", dtype=torch.bfloat16):
            value = loss(logits, torch.tensor(target, dtype=dtype), **options)
        assert value.dtype == torch.float32
        assert value.isfinite().all()
        assert torch.autograd.grad(value.sum(), logits)[0].isfinite().all()


@pytest.mark.parametrize("loss", LOSSES)
def test_indices_are_one_hot_targets_under_any_leading_axes(loss):
    logits = torch.randn(2, 5, 4, generator=torch.Generator().manual_seed(0))
    indices = torch.tensor([0, 3, 1, 1, 2], dtype=torch.int32)
    expected = torch.stack([loss(member, torch.eye(4)[indices]) for member in logits])
    torch.testing.assert_close(loss(logits, indices), expected)
    assert expected.shape == (2, 5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("targets", [torch.zeros(4), torch.zeros(4, 1, dtype=torch.long), torch.zeros(5, 3)])
def test_targets_of_the_wrong_shape_are_refused(loss, targets):
    with pytest.raises(ValueError, match="do not fit"):
        loss(torch.zeros(4, 3), targets)


def test_no_doubt_is_cross_entropy_at_extreme_logits():
    logits = torch.tensor([[-1e4, 1e4, 0.0], [1e4, -1e4, 1e4]], requires_grad=True)
    targets = torch.tensor([0, 1])
    ours = losses.noise_rectifying(logits, targets, alpha=torch.zeros(2))
    theirs = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(value.sum(), logits) for value in (ours, theirs)))


def test_each_samples_doubt_gets_its_gradient():
    alpha = torch.tensor([0.0, 0.3, 1.0], dtype=torch.float64, requires_grad=True)
    logits = torch.tensor([LOGITS[0]] * 3, dtype=torch.float64)
    losses.noise_rectifying(logits, torch.tensor(TARGETS[2]), alpha).sum().backward()
    with mp.workdps(100):
        p = softmax(LOGITS[0])
        expected = [slope(lambda a: nr(p, TARGETS[2], a[0]), [mp.mpf(each)], 0) for each in alpha.tolist()]
    assert alpha.grad.tolist() == pytest.approx(expected)


def test_views_share_the_predictions_weight():
    views, y = LOGITS[:2], TARGETS[2]
    p = [softmax(view) for view in views]
    m = [t / 2 + (a + b) / 4 for t, a, b in zip(y, *p, strict=True)]
    expected = (kl(y, m) / 2 + kl(p[0], m) / 4 + kl(p[1], m) / 4) / (mp.log(2) / 2)
    assert losses.jensen_shannon_of_views(torch.tensor(views), torch.tensor(y)).item() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    ("loss", "best"),
    [
        (losses.cross_entropy, 0.70),
        (losses.jensen_shannon, 0.70),
        (losses.geometric_jensen_shannon, 0.70),
        (losses.generalized_cross_entropy, 0.94),
        (losses.symmetric_cross_entropy, 0.97),
    ],
)
def test_what_becomes_of_an_experts_doubt(loss, best):
    def value(p):
        return loss(torch.tensor([p, 1 - p]).log(), torch.tensor([0.7, 0.3])).item()

    assert minimize_scalar(value, bounds=(0.01, 0.999)).x == pytest.approx(best, abs=0.006)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from(CASES),
    st.lists(st.tuples(st.floats(-60, 60), st.sampled_from([0, 0, 1e-6, 0.3, 1])), min_size=1, max_size=6),
)
def test_any_logits_and_label_match_the_formula(case, classes):
    loss, formula, options = case
    logits, scores = torch.tensor([*classes, (0, 0.5)], dtype=torch.float64).T
    target = scores / scores.sum()
    with mp.workdps(120):
        expected = formula(softmax([mp.mpf(x) for x in logits.tolist()]), target.tolist(), **options)
    assert loss(logits, target, **options).item() == pytest.approx(float(expected), rel=1e-9, abs=1e-9)


def test_the_tendentious_form_doubts_a_label_only_in_favour_of_the_healthy_class():
    logits, alpha = torch.tensor([[0.5, 1.5, -1.0]] * 2, dtype=torch.float64), torch.tensor([0.3, 0.9])
    p = logits.softmax(dim=-1)
    expected = -(1 - (1 - p[:, 2]) ** (1 - alpha) * (1 - p[:, 0]) ** alpha).log()
    actual = losses.noise_rectifying(logits, torch.tensor([2, 2]), alpha, healthy=0)
    torch.testing.assert_close(actual, expected, rtol=1e-6, atol=0)
