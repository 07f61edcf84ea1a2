"""Draw every sampler on noisy and on complex-boundary data, into `docs/images/`.

python -m benchmarks.sampler_pictures
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from autobalance import samplers

FOLDER = Path(__file__).parents[1] / "docs" / "images"
ORDER = ["SMOTE", "BDASMOTE", "AdaNSMOTE", "GeometricSMOTE", "TeacherSMOTE", "MGS"]
ORDER += sorted(set(samplers.__all__) - set(ORDER))
DRAWS = 20

Depth = Callable[[np.ndarray], np.ndarray]  # positive in the true minority region


def disc(points: np.ndarray) -> np.ndarray:
    return 0.42 - np.linalg.norm(points - [-0.2, -0.1], axis=1)


def waves(points: np.ndarray) -> np.ndarray:
    return 0.55 * np.sin(3 * np.pi * points[:, 0]) - 0.3 - points[:, 1]


def make_table(depth: Depth, strays: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """300 majority and 40 minority rows, of which `strays` lie in the majority's region."""
    points = np.random.default_rng(seed).uniform(-1, 1, (3000, 2))
    inside, outside = points[depth(points) > 0], points[depth(points) <= 0]
    return np.vstack([outside[: 300 + strays], inside[: 40 - strays]]), np.repeat([0, 1], [300, 40])


def resample(
    name: str, X: np.ndarray, y: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and labels, and a mask of the new minority rows."""
    rows, labels = getattr(samplers, name)(random_state=seed).fit_resample(X, y)
    return rows, labels, ~np.isin(rows[:, 0], X[:, 0]) & (labels == 1)


def misplaced(name: str, depth: Depth, strays: int) -> float:
    draws = (resample(name, *make_table(depth, strays, seed), seed) for seed in range(DRAWS))
    return float(np.mean([np.mean(depth(rows[new]) <= 0) for rows, _, new in draws]))


def draw(depth: Depth, strays: int, file: Path) -> None:
    figure = Figure(figsize=(12, 8), layout="constrained")
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 200)] * 2), axis=-1)
    heights = depth(grid.reshape(-1, 2)).reshape(200, 200)
    for place, name in enumerate(ORDER, start=1):
        axes = figure.add_subplot(3, 5, place)
        rows, labels, new = resample(name, *make_table(depth, strays, 0), 0)
        axes.contour(grid[..., 0], grid[..., 1], heights, [0], colors="0.3", linewidths=0.7)
        axes.scatter(*rows[labels == 0].T, s=7, c="0.7", linewidths=0, label="majority")
        axes.scatter(*rows[new].T, s=7, c="#e66100", linewidths=0, label="new")
        axes.scatter(*rows[(labels == 1) & ~new].T, s=14, c="#1a4f9c", lw=0, label="minority")
        axes.set_title(f"{name}: {misplaced(name, depth, strays):.1%}", fontsize=11)
        axes.set(xticks=[], yticks=[], xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=2
    )
    figure.savefig(file, dpi=90)
    # A palette makes the file a third of the size.
    Image.open(file).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(
        file, optimize=True
    )


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    draw(disc, 4, FOLDER / "samplers-noise.png")
    draw(waves, 0, FOLDER / "samplers-boundary.png")


if __name__ == "__main__":
    main()
