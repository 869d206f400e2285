"""pandas and polars data frames, read through their own methods so that neither is imported."""

from typing import Any

import numpy as np

from worthasking.tables.cells import cell_text
from worthasking.tables.layout import RowStream, header_names
from worthasking.tables.limits import check_size
from worthasking.tables.raw_columns import (
    SAMPLE_ROWS,
    RawColumn,
    RawTable,
    TextColumn,
    fits_float_exactly,
    measurement_decimal_mark,
    raw_column,
)

_SOURCE = "The data frame"


def is_frame(source: object) -> bool:
    return (hasattr(type(source), "iloc") and hasattr(source, "columns")) or hasattr(type(source), "get_columns")


def frame_table(frame: Any) -> RawTable:
    series, key_column = _named_series(frame)
    return RawTable(_SOURCE, {name: _raw_series(each) for name, each in series.items()}, key_column)


def frame_rows(frame: Any) -> RowStream:
    series, key_column = _named_series(frame)
    columns = [[None if _is_missing(cell) else cell for cell in each.to_list()] for each in series.values()]
    return RowStream(_SOURCE, list(series), enumerate(zip(*columns, strict=True), 1), "row", key_column)


def _is_missing(cell: object) -> bool:
    return not isinstance(cell, str | list | tuple | dict | np.ndarray) and not cell_text(cell)


def _named_series(frame: Any) -> tuple[dict[str, Any], str | None]:
    """Return the columns, after the levels of an index that holds more than row numbers, and the one naming rows."""
    check_size(_SOURCE, *frame.shape)
    if not hasattr(frame, "iloc"):
        return dict(zip(header_names(frame.columns, _SOURCE), frame.get_columns(), strict=True)), None
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [
        level
        for level in levels
        if (level.dtype.kind not in "iu" if level.name is None else level.name not in list(frame.columns))
    ]
    names = header_names([*(level.name for level in levels), *frame.columns], _SOURCE)
    names = [name or (f"Unnamed: {position}" if position else "") for position, name in enumerate(names)]
    columns = [*levels, *(frame.iloc[:, position] for position in range(frame.shape[1]))]
    return dict(zip(names, columns, strict=True)), names[0] if len(levels) == 1 and levels[0].is_unique else None


def _raw_series(series: Any) -> RawColumn:
    sample = (series.iloc if hasattr(series, "iloc") else series)[:SAMPLE_ROWS].to_list()
    kinds = {type(cell) for cell in sample if not _is_missing(cell)}
    if kinds and kinds <= {int, float} and measurement_decimal_mark(sample):
        floats = series.to_numpy()
        if floats.dtype.kind in "fiu" and fits_float_exactly(floats):
            return np.asarray(floats, np.float64)
    try:
        codes, distinct = _factorize(series)
    except (TypeError, NotImplementedError, ImportError):  # cells that hold lists or dicts; polars without pyarrow
        return raw_column(series.to_list())
    if "float32" in str(series.dtype).lower():
        distinct = list(np.array(distinct, np.float32))
    spelt = raw_column([*distinct, None] if (codes < 0).any() else distinct)
    return TextColumn(spelt.texts, spelt.codes.take(codes)) if isinstance(spelt, TextColumn) else spelt[codes]


def _factorize(series: Any) -> tuple[Any, list[Any]]:
    """Return each row's position among the distinct cells, -1 for a missing one, and those cells."""
    if hasattr(series, "factorize"):
        codes, distinct = series.factorize()
        return codes, distinct.to_list()
    cells = series.rechunk().to_arrow()
    if hasattr(cells, "dictionary"):  # its own dictionary may hold values that no row has
        cells = cells.dictionary.cast("large_string").take(cells.indices)
    encoded = cells.dictionary_encode()
    return encoded.indices.cast("int32").fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
