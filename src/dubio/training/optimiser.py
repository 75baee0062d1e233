"""Adam and Muon, over state that a checkpoint can hold as plain tensors."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dubio.models.network import ParameterGroup
from dubio.models.recipe import Recipe

# Muon's updates have unit spectral norm, which suits a rate some times that of Adam's.
_MUON_RATE = 10 / 3
_MUON_MOMENTUM = 0.9
# Jordan et al.'s quintic, which drives every singular value near 1 in a few rounds.
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Optimiser:
    """Updates parameters as a recipe says. Those without a gradient are left alone.

    It calls torch's functional Adam: the first `torch.optim.Optimizer` of a process imports the compiler,
    which takes longer than training a head.
    """

    def __init__(self, groups: Sequence[ParameterGroup], recipe: Recipe) -> None:
        self._recipe = recipe
        self._groups: dict[tuple[float, float, bool], dict[int, nn.Parameter]] = {}
        self.state: dict[str, Tensor] = {}
        trained = [(each, rate) for parameters, rate in groups for each in parameters if each.requires_grad]
        for number, (parameter, rate) in enumerate(trained):
            is_matrix = parameter.ndim in (2, 3, 4) and parameter.numel() > max(parameter.shape)
            muon = recipe.optimiser == "muon" and is_matrix and min(parameter.shape[:2]) >= 16
            self._groups.setdefault((rate, recipe.weight_decay * is_matrix, muon), {})[number] = parameter
            self.state[f"mean.{number}"] = torch.zeros_like(parameter)
            if not muon:
                self.state[f"square.{number}"] = torch.zeros_like(parameter)
                self.state[f"steps.{number}"] = parameter.new_zeros(())

    def load(self, state: Mapping[str, Tensor]) -> None:
        """Carry on from a saved `state`."""
        for name, value in self.state.items():
            value.copy_(state[name])

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Update at that share of the learning rate, and clear the gradients."""
        for (rate, decay, muon), group in self._groups.items():
            moving = {number: parameter for number, parameter in group.items() if parameter.grad is not None}
            if moving:
                (self._muon if muon else self._adam)(moving, self._recipe.learning_rate * rate * share, decay)
            for parameter in moving.values():
                parameter.grad = None

    def _adam(self, parameters: dict[int, nn.Parameter], rate: float, decay: float) -> None:
        means, squares, steps = ([self.state[f"{n}.{at}"] for at in parameters] for n in ("mean", "square", "steps"))
        gradients = [parameter.grad for parameter in parameters.values() if parameter.grad is not None]
        adam(
            list(parameters.values()), gradients, means, squares, [], steps,
            fused=True, decoupled_weight_decay=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, lr=rate, weight_decay=decay, eps=1e-8,
        )  # fmt: skip

    def _muon(self, parameters: dict[int, nn.Parameter], rate: float, decay: float) -> None:
        for number, parameter in parameters.items():
            assert parameter.grad is not None
            mean = self.state[f"mean.{number}"].lerp_(parameter.grad, 1 - _MUON_MOMENTUM)
            update = _orthogonalised(parameter.grad.lerp(mean, _MUON_MOMENTUM).flatten(1)).reshape(parameter.shape)
            parameter.mul_(1 - _MUON_RATE * rate * decay).sub_(update, alpha=_MUON_RATE * rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
