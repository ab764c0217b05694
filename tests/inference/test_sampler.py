import numpy as np
import pytest

from localmem.inference.sampler import Sampler
from localmem.models.catalogue import Sampling

LOGITS = np.linspace(0, 6, 600, dtype=np.float32)
DRAWS = 3000


def among(admitted):
    return lambda tokens: np.isin(tokens, admitted)


@pytest.mark.parametrize(
    ("sampling", "admitted", "kept"),
    [
        (Sampling(1, 0, 1, 0), [599, 590, 500, 400, 0], 5),
        (Sampling(0.5, 0, 1, 0), [200, 150, 100], 3),
        (Sampling(5, 0, 1, 0), list(range(599, 0, -50)), 12),
        (Sampling(2, 2, 1, 0), [599, 300, 200], 2),
        (Sampling(2, 0, 1, 0.2), [400, 300, 200], 2),
        (Sampling(2, 40, 0.8, 0), [400, 300, 200], 2),
    ],
)
def test_the_distribution_is_the_models_own_among_the_admitted(sampling, admitted, kept):
    sampler = Sampler(sampling, seed=0)
    drawn = [sampler.choose(LOGITS, among(admitted)) for _ in range(DRAWS)]
    assert set(drawn) == set(admitted[:kept])
    expected = np.exp(LOGITS[admitted[:kept]] / sampling.temperature)
    expected *= DRAWS / expected.sum()
    found = np.array([drawn.count(token) for token in admitted[:kept]])
    assert (abs(found - expected) < 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize(
    "sampling", [Sampling(), Sampling(1e-30, 0, 1, 0), Sampling(3, 1), Sampling(3, 9, 0)]
)
def test_greedy_settings_give_the_best_admitted_token(sampling):
    assert Sampler(sampling, 0).choose(LOGITS, among([3, 7])) == 7
    assert Sampler(sampling, 0).choose(LOGITS, among([])) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sampling", [Sampling(), Sampling(1), Sampling(1, 0, 1, 0)])
@pytest.mark.parametrize("damage", [np.nan, np.inf, -np.inf, 3e38])
@pytest.mark.parametrize("places", [slice(None), slice(3, 4), slice(4, None)])
def test_damaged_logits_still_give_an_admitted_token(sampling, damage, places):
    logits = LOGITS.copy()
    logits[places] = damage
    assert Sampler(sampling, 0).choose(logits, among([3, 7])) in (3, 7)
