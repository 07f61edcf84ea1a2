import numpy as np
import pytest

from autobalance import samplers


@pytest.fixture(params=[name for name in samplers.__all__ if name != "TeacherSMOTE"])
def sampler_class(request):
    """The samplers that are told how many rows to add to each class."""
    return getattr(samplers, request.param)


@pytest.fixture
def overlapping():
    """120 majority and 30 minority rows of four columns, shuffled."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [120, 30]))
    return rng.normal(size=(150, 4)) + y[:, None], y


@pytest.fixture
def with_outlier():
    """A minority cluster at the origin, the majority around (10, 0), and a stray among it."""
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal([10, 0], 1.5, (200, 2)), rng.normal(0, 1, (30, 2)), [[10, 0]]])
    return X, np.repeat([0, 1], [200, 31])


@pytest.fixture
def new_rows():
    def draw(sampler, X, y):
        return sampler.set_params(random_state=0).fit_resample(X, y)[0][len(X) :]

    return draw


@pytest.fixture
def on_segments():
    """Mask of shape (rows, pairs): which rows lie on which segments between `points`."""

    def test(rows, points, pairs):
        starts, ends = points[np.transpose(pairs)]
        lengths = np.linalg.norm(ends - starts, axis=1)
        detour = sum(np.linalg.norm(rows[:, None] - p, axis=2) for p in (starts, ends))
        return detour - lengths < 1e-12

    return test
