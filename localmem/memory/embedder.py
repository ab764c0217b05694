"""Text to vectors, with a sentence-transformers model from a local folder."""

import logging
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError
from localmem.memory.passages import split_passages
from localmem.models.catalogue import EmbedderSpec, find_embedder
from localmem.models.pull import pull, pulled_path

Vectors = NDArray[np.float32]

# A hit is quoted into a small window, and one detail is lost in the vector of a long passage.
MAX_PASSAGE_TOKENS = 128

_loaded: dict[EmbedderSpec, "Embedder"] = {}
_loading = threading.Lock()


def load_embedder() -> "Embedder":
    """The embedder that models.toml names. It is loaded once in a process."""
    spec = find_embedder()
    with _loading:
        if spec not in _loaded:
            _loaded[spec] = Embedder(pull(spec), spec.query_prefix, spec.passage_prefix)
        return _loaded[spec]


def preload_embedder() -> None:
    """Loads the embedder if that needs no download."""
    if pulled_path(find_embedder()):
        load_embedder()


class Embedder:
    def __init__(self, folder: Path, query_prefix: str = "", passage_prefix: str = "") -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging as transformers_logging

        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        try:
            # With no device named, the library takes a GPU where there is one.
            self._model = SentenceTransformer(str(folder), local_files_only=True)
        except Exception as error:
            raise LocalmemError(
                f"Cannot load the embedder in {folder}: {_first_line(error)} "
                "Pull it again, or name another in models.toml."
            ) from error
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix
        self._turn = threading.Lock()  # a fast tokenizer raises when two threads use it at once
        self.token_limit = min(self._model.max_seq_length or MAX_PASSAGE_TOKENS, MAX_PASSAGE_TOKENS)
        # Unlike a name, this changes with the weights, the pooling and the prefix, and with nothing else.
        self.fingerprint: Vectors = self.embed_passages(["Quartz 4417: 'Wo ist der Bahnhof?' she asked."])[0]

    def split(self, text: str) -> Iterator[str]:
        return split_passages(text, self._fitting)

    def embed_passages(self, passages: Sequence[str]) -> Vectors:
        return self._embed(passages, self._passage_prefix)

    def embed_query(self, query: str) -> Vectors:
        vector: Vectors = self._embed([query], self._query_prefix)[0]
        return vector

    def _embed(self, texts: Sequence[str], prefix: str) -> Vectors:
        with self._turn:
            try:
                vectors = self._model.encode(
                    list(texts), prompt=prefix, normalize_embeddings=True, show_progress_bar=False
                )
            except RuntimeError as error:
                raise LocalmemError(
                    f"The embedder failed: {_first_line(error)} Free some memory and try again."
                ) from error
        return np.asarray(vectors, dtype=np.float32)

    def _fitting(self, piece: str) -> int:
        tokenizer = self._model.tokenizer
        with self._turn:
            room = self.token_limit - tokenizer.num_special_tokens_to_add()
            offsets = tokenizer(
                self._passage_prefix + piece,
                add_special_tokens=False,
                return_offsets_mapping=True,
                verbose=False,
            )["offset_mapping"]
        if len(offsets) <= room:
            return len(piece)
        return min(int(offsets[room][0]) - len(self._passage_prefix), len(piece) - 1)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
