"""Boosted trees as plain lists of numbers, from which LightGBM's own model is rebuilt.

Only what a prediction needs is kept. LightGBM's counts of rows and ranges of columns are not.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from autobalance.model.predictor import log_odds

Tree = dict[str, list[Any]]

# LightGBM's own names. The last six are only in trees with categories or with linear leaves.
_LISTS = {
    **dict.fromkeys(("split_feature", "decision_type", "left_child", "right_child"), int),
    **dict.fromkeys(("threshold", "leaf_value"), float),
    **dict.fromkeys(("cat_boundaries", "cat_threshold", "num_features", "leaf_features"), int),
    **dict.fromkeys(("leaf_const", "leaf_coeff"), float),
}
_LARGEST = 1e300  # JSON has no infinity
_ROWS_FOR_THREADS = 1_000


@dataclass(frozen=True)
class Trees:
    """Tree i adds to output `i % outputs`. Without an `objective`, the outputs are log odds.

    Each of `sums` weights the given columns into one more. `inputs` counts those too.
    """

    inputs: int
    outputs: int
    trees: list[Tree]
    objective: str | None = None
    averaged: bool = False
    sums: list[list[float]] = field(default_factory=list)

    @classmethod
    def of(cls, booster: Any) -> Self:
        """The trees of a `lightgbm.Booster`."""
        head, *trees = re.split(r"\nTree=\d+\n", booster.model_to_string().split("end of trees")[0])
        objective = _settings(head).get("objective", "regression")
        return cls(
            inputs=booster.num_feature(),
            outputs=booster.num_model_per_iteration(),
            trees=[_tree(text) for text in trees],
            objective=None if objective == "regression" else objective,
            averaged="average_output" in head.splitlines(),
        )

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        """One output for each part. A part that ran out of splits early gets trees of zero."""
        rounds = max(len(part.trees) for part in parts)
        padded = [part.trees + [{"leaf_value": [0.0]}] * rounds for part in parts]
        trees = [own[position] for position in range(rounds) for own in padded]
        return cls(parts[0].inputs, len(parts), trees)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        X = with_sums(X, self._weights) if self.sums else X
        # Waking other threads takes longer than a few rows do; 0 leaves the number to OpenMP.
        found = self.booster.predict(X, num_threads=int(len(X) < _ROWS_FOR_THREADS))
        return found if self.objective is None else log_odds(found)

    @cached_property
    def booster(self) -> Any:
        from lightgbm import Booster

        return Booster(model_str=self._as_text())

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array(self.sums)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _as_text(self) -> str:
        lines = [
            "tree",
            "version=v4",
            f"num_class={self.outputs}",
            f"num_tree_per_iteration={self.outputs}",
            "label_index=0",
            f"max_feature_idx={self.inputs - 1}",
            *[f"objective={self.objective}"] * (self.objective is not None),
            *["average_output"] * self.averaged,
            "feature_names=" + " ".join(f"x{position}" for position in range(self.inputs)),
            "feature_infos=" + " ".join(["none"] * self.inputs),
        ]
        for number, tree in enumerate(self.trees):
            lines += ["", f"Tree={number}", f"num_leaves={len(tree['leaf_value'])}"]
            lines.append(f"num_cat={len(tree.get('cat_boundaries', [0])) - 1}")
            lines.append(f"is_linear={int('leaf_const' in tree)}")
            lines += [f"{name}={' '.join(map(str, values))}" for name, values in tree.items()]
        return "\n".join([*lines, "", "end of trees", ""])


def with_sums(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.concatenate([X, X @ weights.T], axis=1, dtype=np.float32)


def _settings(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def _tree(text: str) -> Tree:
    found = _settings(text)
    tree: Tree = {
        name: list(map(kind, found[name].split())) for name, kind in _LISTS.items() if name in found
    }
    tree["threshold"] = np.clip(tree["threshold"], -_LARGEST, _LARGEST).tolist()
    return tree
