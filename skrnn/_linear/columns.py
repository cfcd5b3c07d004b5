"""A table's categories and numbers, encoded as the network gets them."""

from typing import Self

from skrnn._core.arrays import Array, Floats
from skrnn._features.tables.tabular import TabularFeatures
from skrnn._linear.regression import DENSE_SCALE, Matrix, RowFeatures
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters


@saved_part("columns", "table")
class Columns(RowFeatures):
    table: TabularFeatures

    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self:
        table = self.table.fit(rows, TextParameters(), update_weight)
        return type(self)(table.fit_targets(rows, y, weights, None))

    def factors(self, rows: Rows) -> list[Matrix]:
        return [self.table.features(rows)]

    def scales(self, rows: Rows) -> Floats:
        return DENSE_SCALE * self.table.feature_gates
