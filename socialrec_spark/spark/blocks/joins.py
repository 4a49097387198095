"""Joins between blocked matrices: transposing one, and bringing rows to where they are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse, vstack

from socialrec_spark.kernels.arrays import Array, row_of_entries
from socialrec_spark.kernels.halving import halved, restored
from socialrec_spark.spark.blocks.core import Blocks, Place, as_list

# For each receiving block, the rows of this block that it needs.
Routes = list[Array]
_FEW_BLOCKS = 8


def transpose(matrix: Blocks[csr_matrix], rows: int) -> Blocks[csr_matrix]:
    """The transpose of a matrix of `rows` rows, with sorted columns."""
    return matrix.exchange(_split_columns, partial(_stack_columns, rows))


def _split_columns(place: Place, matrix: csr_matrix) -> Iterator[tuple[int, Any]]:
    entries = (matrix.indices, place.ids(matrix.shape[0])[row_of_entries(matrix)], matrix.data)
    for block, piece in enumerate(split_by_block(place.count, *entries)):
        yield block, (matrix.shape[1], piece)


def _stack_columns(width: int, place: Place, pieces: list[Any]) -> csr_matrix:
    return assemble_rows((pieces[0][0], width), place, [piece for _, piece in pieces])


def split_by_block(count: int, ids: Array, *columns: Array) -> list[tuple[Array, ...]]:
    """Deal entries to the blocks that own their ids."""
    owners: Array = (ids % count).astype(np.uint16 if count < 2**16 else np.uint32)
    order = np.argsort(owners, kind="stable")
    shares = np.split(order, np.cumsum(np.bincount(owners, minlength=count))[:-1])
    return [tuple(column[share] for column in (ids, *columns)) for share in shares]


def assemble_rows(shape: tuple[int, int], place: Place, pieces: list[Any]) -> csr_matrix:
    """One block of a matrix of this shape, from (row ids, columns, values) pieces."""
    ids, columns, values = (np.concatenate(part) for part in zip(*pieces, strict=True))
    local = (place.rows(shape[0]), shape[1])
    return csr_matrix((values, (ids // place.count, columns)), shape=local)


def routes_of(count: int, links: csr_matrix) -> Routes:
    """Row r is needed by every block that owns one of the columns of `links[r]`."""
    needed = np.zeros((count, links.shape[0]), bool)
    needed[links.indices % count, row_of_entries(links)] = True
    return [np.flatnonzero(rows).astype(np.int32) for rows in needed]


def routes(links: Blocks[csr_matrix]) -> Blocks[Routes]:
    return links.map(partial(routes_of, links.layout.count))


def requests(wanted: Blocks[csr_matrix]) -> Blocks[Routes]:
    """Routes that bring each block the rows that its columns name."""
    return wanted.exchange(_ask, as_list)


def _ask(place: Place, wanted: csr_matrix) -> Iterator[tuple[int, Array]]:
    named = np.zeros(wanted.shape[1], bool)
    named[wanted.indices] = True
    return ((block, np.flatnonzero(named[block :: place.count])) for block in range(place.count))


@dataclass(frozen=True)
class Gathered:
    """Rows of a blocked matrix, dense or sparse, brought to one block."""

    ids: Array
    rows: Any

    def align(self, links: csr_matrix) -> csr_matrix:
        """`links` with its columns renumbered, so that `align(links) @ rows` is the product.

        Entries keep their order, so sums do not depend on the number of blocks.
        """
        place = np.zeros(links.shape[1], np.int32)
        place[self.ids] = np.arange(len(self.ids))
        shape = (links.shape[0], len(self.ids))
        return csr_matrix((links.data, place[links.indices], links.indptr), shape=shape)


def gather(
    source: Blocks[Any], along: Blocks[Routes], matrix_of: Callable[[Any], Any] | None = None
) -> Blocks[Gathered]:
    """Send each block the rows that it needs of `matrix_of(source)`, once each.

    In a layout that `is_large`, float32 values travel in half of their bytes. They are rounded even
    on the way to their own block, so that results do not depend on the number of blocks.
    """
    pick = partial(_pick_rows, matrix_of, source.layout.is_large)
    return source.exchange(pick, _stack_rows, along)


# Ids, their rows, and whether those were halved.
_Piece = tuple[Array, Any, bool]


def _pick_rows(
    matrix_of: Callable[[Any], Any] | None, halve: bool, place: Place, source: Any, along: Routes
) -> Iterator[tuple[int, _Piece]]:
    matrix = matrix_of(source) if matrix_of else source
    ids, sent = place.ids(matrix.shape[0]), halved(matrix) if halve else matrix
    for block, rows in enumerate(along):
        yield block, (ids[rows], sent[rows], sent is not matrix)


def _stack_rows(_: Place, pieces: list[_Piece]) -> Gathered:
    ids, rows, are_halved = zip(*pieces, strict=True)
    stacked = vstack(rows, format="csr") if issparse(rows[0]) else np.concatenate(rows)
    return Gathered(np.concatenate(ids), restored(stacked) if are_halved[0] else stacked)


def collect_rows(matrix: Blocks[Array]) -> Array:
    """A dense matrix on the driver, in row order. Only for one row an item."""
    return in_row_order(matrix.collect())


def reduce_rows(arrays: Blocks[Array], how: np.ufunc = np.add) -> Array:
    """The blocks' arrays, which have one shape, combined in block order. For one row an item.

    Many blocks share the rows out first, so that nobody holds an array of each.
    """
    if arrays.layout.count <= _FEW_BLOCKS:
        return reduce(how, arrays.collect())
    return collect_rows(arrays.exchange(_deal_rows, partial(_reduce_pieces, how)))


def _deal_rows(place: Place, array: Array) -> Iterator[tuple[int, Array]]:
    return ((block, array[block :: place.count].copy()) for block in range(place.count))


def _reduce_pieces(how: np.ufunc, _: Place, pieces: list[Array]) -> Array:
    return reduce(how, pieces)


def in_row_order(blocks: Sequence[Array]) -> Array:
    whole = np.empty((sum(map(len, blocks)), *blocks[0].shape[1:]), blocks[0].dtype)
    for number, block in enumerate(blocks):
        whole[number :: len(blocks)] = block
    return whole
