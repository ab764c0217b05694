"""How far a model's own choices about calls can be trusted, for the models that have been measured."""

import re
from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Signs:
    """What tells a first call that is due from one that is not."""

    odds: float  # the model's own log-odds of beginning with a call
    detail: float  # the log of the words that describe the function: more of them raise those odds
    match: float  # the share of the function's name that the request has
    unsupported: float  # the share of the arguments that nobody has said
    doubt: float  # the model's, about its most doubtful argument


@dataclass(frozen=True)
class Calibration:
    """A call is due if the weighted signs reach `threshold`. benchmarks/calibrate.py fits both."""

    weights: Signs
    threshold: float
    # It overlooks parameters, and seldom ends a list of calls: each further one must use more of the request.
    is_careless: bool

    def is_due(self, signs: Signs) -> bool:
        return (
            sum(w * s for w, s in zip(astuple(self.weights), astuple(signs), strict=True)) >= self.threshold
        )


_MEASURED = {
    "smollm217b": Calibration(Signs(0.57, -1.13, 3.76, -3.47, -1.28), -3.45, is_careless=False),
    "smollm2360m": Calibration(Signs(0.46, -1.15, 4.34, -3.76, -1.11), -6.8, is_careless=True),
    "smollm2135m": Calibration(Signs(0.09, -0.87, 2.56, -5.22, -1.5), -6.59, is_careless=True),
}


def calibration_for(identity: str) -> Calibration | None:
    """By the name of the weights, so that it holds for any file or quantisation of them."""
    name = re.sub(r"[^a-z0-9]", "", identity.lower())
    return next((calibration for known, calibration in _MEASURED.items() if known in name), None)
