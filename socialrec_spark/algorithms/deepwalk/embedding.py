"""Walks on the executors, skip-gram on the driver, and vectors for the nodes left out."""

import tempfile
from functools import partial
from importlib.util import find_spec

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from pyspark import RDD, Broadcast
from scipy.sparse import csr_matrix

from socialrec_spark.algorithms.deepwalk import graphs
from socialrec_spark.algorithms.deepwalk.sample import Sample, sample_graph
from socialrec_spark.data.dataset import Dataset
from socialrec_spark.errors import InputError
from socialrec_spark.kernels.arrays import Array, row_sums, unit_vectors
from socialrec_spark.kernels.hashing import mix
from socialrec_spark.kernels.walks import as_text, random_walks
from socialrec_spark.settings.base import Settings
from socialrec_spark.spark.blocks import joins
from socialrec_spark.spark.blocks.core import Blocks, Layout, Place
from socialrec_spark.spark.blocks.joins import Gathered

# How many edges away from the sample a node may be and still get a vector.
_REACH = 3


class WalkSettings(Settings):
    dimensions: int = Field(32, ge=1, le=1_024)  # the length of each vector
    walks_per_node: PositiveInt = 10  # that start at it
    walk_length: int = Field(20, ge=2, le=10_000)  # gensim cuts longer sentences
    window: PositiveInt = 5  # skip-gram's, in steps
    epochs: PositiveInt = 1  # passes over the walks
    weighted: bool = False  # listening edges weigh their implicit rating
    item_edges: NonNegativeInt = 0  # links from each item to its most similar ones
    max_nodes: PositiveInt = (
        30_000  # that skip-gram trains on; the rest take their neighbours' mean
    )
    max_edges: PositiveInt = 2_000_000  # among those nodes; more are thinned
    workers: PositiveInt = 1  # more threads are faster, but not repeatable


def embed(
    data: Dataset, kind: graphs.GraphKind, settings: WalkSettings
) -> tuple[Blocks[Array], Blocks[Array]]:
    """Unit vectors of the users and of the items. A node without edges gets zeros."""
    if find_spec("gensim") is None:
        raise InputError(
            "DeepWalk (the model deepwalk-fm, and blend's signal deepwalk) needs gensim, which is "
            "not installed. pip cannot build it on Python 3.14 or later. Install socialrec on "
            "Python 3.13 or earlier, or install a C++ compiler and run `uv sync` in a checkout."
        )
    graph = graphs.build_graph(data, kind, settings.weighted, settings.item_edges)
    sample = sample_graph(graph, graphs.node_keys(data), settings.max_nodes, settings.max_edges)
    trained = data.layout.broadcast((sample.nodes, _skip_gram(data, sample, settings)))
    vectors = graph.map_at(partial(_trained_rows, trained)).cache()
    if graph.map(_count_missing, vectors).sum():
        routes = joins.routes(graph).cache()
        for _ in range(_REACH):
            vectors = graph.map(_spread, vectors, joins.gather(vectors, routes)).cache()
    nodes = graphs.nodes_of(data)
    return vectors.map_at(nodes.of_users).cache(), vectors.map(nodes.of_items).cache()


def walk_rounds(layout: Layout, sample: Sample, settings: WalkSettings) -> RDD[Array]:
    """Rounds of one walk from every node, in shuffled order.

    The sample is within its budget, so it is broadcast and walkers never move between tasks: no
    hub can skew them.
    """
    rounds = layout.context.parallelize(range(settings.walks_per_node), settings.walks_per_node)
    return rounds.map(partial(_walk_round, layout.broadcast(sample), settings.walk_length))


def _walk_round(sample: Broadcast[Sample], length: int, number: int) -> Array:
    keys = mix(sample.value.keys, number)
    starts = np.argsort(keys)
    return random_walks(sample.value.graph, starts, keys[starts], length)


def _skip_gram(data: Dataset, sample: Sample, settings: WalkSettings) -> Array:
    size = len(sample.nodes)
    if not size:
        return np.zeros((0, settings.dimensions), np.float32)
    from gensim.models import Word2Vec

    # gensim's threads start at raw byte offsets, and a cut token of fixed width matches no other.
    width = len(str(size))
    tokens = [f"{node:0{width}}" for node in range(size)]
    words = size * settings.walks_per_node * settings.walk_length
    # Walks visit a node in proportion to its weight, which saves a pass to count the tokens.
    weights = row_sums(sample.graph, sample.graph.data)
    visits = np.ceil(weights / weights.sum() * words).astype(int)
    model = Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        sg=1,
        min_count=1,
        sample=0,
        seed=data.seed,
        workers=settings.workers,
    )
    model.build_vocab_from_freq(dict(zip(tokens, visits.tolist(), strict=True)))
    lines = walk_rounds(data.layout, sample, settings).map(partial(as_text, width=width))
    with tempfile.NamedTemporaryFile(suffix=".walks") as corpus:
        corpus.writelines(lines.toLocalIterator(prefetchPartitions=True))
        corpus.flush()
        model.train(corpus_file=corpus.name, total_words=words, epochs=settings.epochs)
    vectors = model.wv[tokens]
    return unit_vectors(vectors - vectors.mean(axis=0))


def _trained_rows(
    trained: Broadcast[tuple[Array, Array]], place: Place, graph: csr_matrix
) -> Array:
    nodes, vectors = trained.value
    own = nodes % place.count == place.number
    placed = np.zeros((graph.shape[0], vectors.shape[1]), np.float32)
    placed[nodes[own] // place.count] = vectors[own]
    return placed


def _count_missing(graph: csr_matrix, vectors: Array) -> int:
    return int(np.count_nonzero((np.diff(graph.indptr) > 0) & ~vectors.any(axis=1)))


def _spread(graph: csr_matrix, vectors: Array, neighbours: Gathered) -> Array:
    around = unit_vectors(neighbours.align(graph) @ neighbours.rows)
    return np.where(vectors.any(axis=1, keepdims=True), vectors, around)
