"""Keeps a LanceDB table small and quick to search, at a cost that does not grow with each write."""

import math
from datetime import timedelta
from typing import Any

from lancedb.index import BTree, IvfRq

# Every write leaves a version and a file, and rows that the indexes do not cover are scanned.
MAX_VERSIONS = 16
MAX_UNINDEXED_ROWS = 256
# Below this, reading every vector is about as fast as an index.
MIN_ROWS_FOR_VECTOR_INDEX = 2048
# A search probes every partition of a table of up to 390,000 rows, and saves time by the short codes alone.
MAX_PARTITIONS, PROBES = 64, 24
_BITS = 3
_PARTITION_ROWS = 16_384
# LanceDB indexes new vectors in a further segment, which each search then has to visit.
# A larger index is dearer to build again, so it is allowed more: 4 at first, and 29 at a million rows.
_MIN_SEGMENTS, _ROOT_ROWS_A_SEGMENT = 4, 40
# Files are merged in two stages, so that a new message does not have a large one rewritten.
_SMALL_FILE_ROWS = 2048
_LARGE_FILE_ROWS = 65_536
_MAX_SMALL_FILES = 12
_BOUNDED = {"batch_size": 1024, "io_buffer_size": 1 << 25, "num_threads": 1}


def tidy_if_due(table: Any) -> bool:
    """Merges files and brings the indexes up to date. The version before stays readable."""
    if not _is_due(table):
        return False
    rows, vectors = table.count_rows(), table.index_stats("vector_idx")
    is_outgrown = vectors and (
        vectors.num_indices >= _MIN_SEGMENTS + math.isqrt(rows) // _ROOT_ROWS_A_SEGMENT
        or vectors.num_unindexed_rows > vectors.num_indexed_rows
    )
    if is_outgrown:
        table.drop_index("vector_idx")  # and with it the segments' borders, which merging does not cross
    files = table.stats()["fragment_stats"]["num_fragments"]
    is_crowded = files > rows // _LARGE_FILE_ROWS + _MAX_SMALL_FILES
    size = _LARGE_FILE_ROWS if is_crowded else _SMALL_FILE_ROWS
    table.optimize(compaction_options={"target_rows_per_fragment": size, **_BOUNDED})
    if rows >= MIN_ROWS_FOR_VECTOR_INDEX and (is_outgrown or not vectors):
        index_vectors(table, min(math.ceil(rows / _PARTITION_ROWS), MAX_PARTITIONS))
        if not table.index_stats("slot_idx"):
            table.create_index("slot", config=BTree())
    return True


def index_vectors(table: Any, partitions: int) -> None:
    table.create_index("vector", config=IvfRq("l2", num_partitions=partitions, num_bits=_BITS))


def _is_due(table: Any) -> bool:
    counts = table.stats()
    return bool(
        table.index_stats("words_idx").num_unindexed_rows > MAX_UNINDEXED_ROWS
        or counts["num_deleted_rows"] > MAX_UNINDEXED_ROWS + counts["num_rows"] // 4
        or len(table.list_versions()) > MAX_VERSIONS
    )


def drop_old_versions(table: Any) -> None:
    """Deletes every file that the latest version does not need. It makes no new version."""
    table.optimize(
        cleanup_older_than=timedelta(milliseconds=1),
        delete_unverified=True,  # the caller has the lock, so no write is under way
        compaction_options={"target_rows_per_fragment": 1, "materialize_deletions": False},
    )
