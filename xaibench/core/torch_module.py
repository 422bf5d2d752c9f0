"""A problem's metered model in the shape of a torch module."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from xaibench.core.arrays import Floats, as_rows
from xaibench.core.errors import InputError
from xaibench.core.meter import NO_GRADIENTS, Meter

_NO_SECOND_DERIVATIVES = "This model gives first derivatives only, and a second one was asked for."
_NO_LAYERS = (
    "This module has no layers to visit, so methods that read a network's layers, such as DeepLift "
    "and guided backpropagation, cannot be tested. Use one that needs only outputs and gradients."
)


class MeteredModule(torch.nn.Module):
    """What ``Problem.as_module`` returns. Its copies share the problem's budget.

    It maps a tensor of shape (…, d) to one of shape (…, 2), in the same precision.
    """

    def __init__(self, meter: Meter, dim: int, *, has_gradients: bool) -> None:
        super().__init__()
        self._meter, self._dim, self._has_gradients = meter, dim, has_gradients

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
        values = x.double().numpy(force=True)
        rows = as_rows(values.reshape(-1, x.shape[-1]) if x.ndim > 2 else values, self._dim)

        def as_tensor(array: Floats) -> torch.Tensor:
            shaped = array.reshape(*x.shape[:-1], array.shape[1])
            return torch.tensor(shaped.copy(), dtype=x.dtype, device=x.device)

        if self._has_gradients and x.requires_grad and torch.is_grad_enabled():
            # The slopes are fetched now, so that the backward pass costs no second query.
            probabilities, slopes = map(as_tensor, self._meter.gradients(rows))
        else:
            probabilities, slopes = as_tensor(self._meter.probabilities(rows)), None
        return _tie_probabilities(x, probabilities, slopes)

    def apply(self, fn: Callable[[torch.nn.Module], None]) -> NoReturn:
        # Captum hooks layers this way. Finding none, it would give plain gradients by another name.
        raise InputError(_NO_LAYERS)


class _Probabilities(torch.autograd.Function):
    """Ties known probabilities to x, with the known slopes of P(class 1) if there are any."""

    @staticmethod
    def forward(
        context: Any, x: torch.Tensor, probabilities: torch.Tensor, slopes: torch.Tensor | None
    ) -> torch.Tensor:
        context.x, context.slopes = x, slopes
        return probabilities.clone()

    @staticmethod
    def backward(context: Any, weights: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        if context.slopes is None:
            raise InputError(NO_GRADIENTS)
        slopes = _tie_slopes(context.x, context.slopes)
        return (weights[..., 1:] - weights[..., :1]) * slopes, None, None


class _Slopes(torch.autograd.Function):
    """Ties the slopes to x, so that a second derivative is refused and not taken to be 0."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, slopes: torch.Tensor) -> torch.Tensor:
        return slopes.clone()

    @staticmethod
    def backward(context: Any, weights: torch.Tensor) -> NoReturn:
        raise InputError(_NO_SECOND_DERIVATIVES)


_tie_probabilities: Callable[..., torch.Tensor] = _Probabilities.apply
_tie_slopes: Callable[..., torch.Tensor] = _Slopes.apply
