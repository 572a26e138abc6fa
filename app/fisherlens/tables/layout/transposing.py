"""Tables with a column for each sample, as gene tables come."""

from dataclasses import replace

import numpy as np
import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Booleans, blocks
from fisherlens.core.wording import counted, listed
from fisherlens.tables.grid.cells import CellReader
from fisherlens.tables.grid.grid import Grid, Words
from fisherlens.tables.layout.header import is_ordered
from fisherlens.tables.names import is_id_name, is_label_name
from fisherlens.tables.options import ReadOptions


def transpose_hint(grid: Grid) -> str:
    """A sentence for a refusal, if rows have names, and are many or include one of labels."""
    many_rows = grid.height >= max(50, 3 * grid.width)
    word_in_each = grid.width > 2 and (grid.word_counts[1:] == 1).all()
    if grid.transposed or not grid.word_counts[0] or not (many_rows or word_in_each):
        return ""
    if 2 * len(grid.levels(0).names) <= grid.height:
        return ""
    return " If each sample is a column, as in gene tables, set `transpose=true`."


def transposed(grid: Grid, options: ReadOptions) -> Grid:
    """Turn the columns of numbers into rows. The header becomes the last column."""
    # A sample's column may hold a few words too: its label, its batch, or a slip.
    is_sample = (grid.number_counts > 0) & (grid.word_counts <= grid.number_counts + 3)
    naming = _naming_column(grid, is_sample)
    if options.hints.features:
        is_sample |= _may_be_samples(grid, is_sample)
    if naming is not None:
        is_sample[naming] = False
    samples = np.flatnonzero(is_sample)
    if not len(samples):
        raise InvalidInput("no_features", "With `transpose`, no column holds a sample's numbers.")
    values = np.empty((len(samples), grid.height + bool(grid.header)))
    for block in blocks(*grid.values.shape):
        values[:, block] = grid.values[block].take(samples, axis=1).T
    words = grid.words.among(is_sample[grid.words.columns])
    words = replace(words, rows=(np.cumsum(is_sample) - 1)[words.columns], columns=words.rows)
    header = None if naming is None else grid.texts(naming)
    others = [grid.names[j] for j in np.flatnonzero(~is_sample) if j != naming]
    warnings = list(grid.warnings)
    if others:
        warnings.append(f"Left out {counted(len(others), 'column')} of text: {listed(others)}.")
    turned = Grid(
        header=header,
        values=values,
        lines=samples + 1,
        words=words,
        warnings=warnings,
        is_array=grid.is_array,
        transposed=True,
        decimal=grid.decimal,
    )
    if not grid.header:
        return turned
    corner = "" if naming is None else grid.header[naming]
    return _with_last_column(turned, corner, [grid.header[j] for j in samples], options)


def _may_be_samples(grid: Grid, is_sample: Booleans) -> Booleans:
    """A new sample gets an answer or a refusal, though it be empty or spoilt by words."""
    named = np.array([bool(name) for name in grid.header or [""] * grid.width])
    found: Booleans = named & (grid.number_counts + grid.word_counts == 0)
    # Notes on the features come before the samples, or else are words that vary, such as calls.
    for j in np.flatnonzero(~is_sample & (grid.word_counts > 0)).tolist():
        if j > is_sample.argmax():
            words = grid.levels(j).names
            limits = any(word.startswith(("<", ">")) for word in words)
            found[j] = grid.number_counts[j] > 0 or len(words) == 1 or limits
    return found


def _naming_column(grid: Grid, is_sample: Booleans) -> int | None:
    """Of the columns of text before the first sample, the one that best tells the rows apart.

    Failing that, a first column of numbered rows, or text further on that seldom repeats.
    """
    leading = [j for j in range(int(is_sample.argmax())) if grid.word_counts[j]]
    if leading:
        return max(leading, key=lambda j: len(grid.levels(j).names))
    if grid.is_array or not grid.header:
        return None
    first = grid.values[:, 0]
    is_scale = grid.height > 8 and is_ordered(first[~np.isnan(first)].tolist())  # wavelengths
    corner = grid.header[0]
    named = not corner or (is_id_name(corner) and not is_id_name(grid.header[-1]))
    if is_scale or named or corner.lower().startswith(("gene", "probe")):
        return 0
    later = np.flatnonzero(~is_sample & (2 * grid.word_counts > grid.height)).tolist()
    return next((j for j in later if 2 * len(grid.levels(j).names) > grid.height), None)


def _with_last_column(grid: Grid, corner: str, texts: list[str], options: ReadOptions) -> Grid:
    """What stood in the header is the samples' ids or, if it repeats, their labels."""
    written = pl.Series(texts, dtype=pl.String)
    cells = CellReader(options).read(written)
    words = grid.words
    last = grid.width - 1
    grid.values[:, last] = cells.numbers
    are_ids = len(set(texts)) == len(texts) and not is_label_name(corner)
    return replace(
        grid,
        header=[*(grid.header or [""] * last), "sample id" if are_ids else corner or "sample"],
        verbatim={last: written},
        words=Words(
            np.concatenate([words.rows, cells.places]),
            np.concatenate([words.columns, np.full(len(cells.places), last)]),
            np.concatenate([words.codes, cells.codes + len(words.vocabulary)]),
            [*words.vocabulary, *cells.vocabulary],
            np.concatenate([words.harmless, np.array(cells.harmless, bool)]),
        ),
    )
