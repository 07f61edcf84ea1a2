"""How each column was used, and how much it matters to the final model."""

from dataclasses import dataclass

from autobalance.model.predictor import Predictor
from autobalance.store.summary import TableFacts

# Measuring takes a few predictions for each column, of rows as wide as the table.
_MAX_MEASURED = 200


@dataclass(frozen=True)
class Column:
    name: str
    uses: list[str]
    importance: float | None


def columns(table: TableFacts, model: Predictor | None) -> list[Column]:
    """The used columns, the most important first where that can be measured."""
    shares = {}
    if model is not None and model.typical is not None and len(table.columns) <= _MAX_MEASURED:
        shares = dict(zip(model.schema.names, model.feature_importances_.tolist(), strict=True))
    found = [
        Column(name, table.uses.get(name, [kind]), shares.get(name))
        for name, kind in table.columns.items()
    ]
    return sorted(found, key=lambda column: -(column.importance or 0))
