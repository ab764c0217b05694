"""Text to vectors, with a sentence-transformers model from a local folder."""

import copy
import logging
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError
from localmem.memory.passages import split_passages
from localmem.memory.warm_up import loading
from localmem.models.catalogue import EmbedderSpec, find_embedder
from localmem.models.hardware import embedder_device, usable_cores
from localmem.models.pull import pull, pulled_path

Vectors = NDArray[np.float32]

# A hit is quoted into a small window, and one detail is lost in the vector of a long passage.
MAX_PASSAGE_TOKENS = 128
_OUTPUTS = ("sentence_embedding", "token_embeddings", "attention_mask")


class Embedded(NamedTuple):
    """A text's unit vector, and the vector of each of its tokens with the token's span in the text."""

    text: str
    vector: Vectors
    tokens: Vectors
    spans: list[tuple[int, int]]


_loaded: dict[EmbedderSpec, Embedder] = {}


def load_embedder() -> Embedder:
    """The embedder that models.toml names. It is loaded once in a process."""
    spec = find_embedder()
    with loading:
        if spec not in _loaded:
            _loaded[spec] = Embedder(pull(spec), spec.query_prefix, spec.passage_prefix)
        return _loaded[spec]


def preload_embedder() -> None:
    """Loads the embedder if that needs no download."""
    if pulled_path(find_embedder()):
        load_embedder()


class Embedder:
    def __init__(self, folder: Path, query_prefix: str = "", passage_prefix: str = "") -> None:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging as transformers_logging

        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))  # it knows no CPU quota
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        try:
            self._model = SentenceTransformer(
                str(folder), device=embedder_device(), local_files_only=True
            ).eval()
        except Exception as error:
            raise LocalmemError(
                f"Cannot load the embedder in {folder}: {_first_line(error)} "
                "Pull it again, or name another in models.toml."
            ) from error
        self._is_on_cpu = self._model.device.type == "cpu"
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix
        self._turn = threading.Lock()  # a fast tokenizer raises when two threads use it at once
        # A copy without transformers' wrapper, which takes twice as long as the tokenizer itself.
        self._counter = copy.deepcopy(self._model.tokenizer.backend_tokenizer)
        self._counter.no_truncation()
        self._counter.no_padding()
        self._special_tokens = self._model.tokenizer.num_special_tokens_to_add()
        self.max_tokens: int = self._model.max_seq_length or MAX_PASSAGE_TOKENS
        self.token_limit = min(self.max_tokens, MAX_PASSAGE_TOKENS)
        # Unlike a name, this changes with the weights, the pooling and the prefix, and with nothing else.
        self.fingerprint: Vectors = self.embed_passages(["Quartz 4417: 'Wo ist der Bahnhof?' she asked."])[0]

    def split(self, text: str, heading: str = "") -> Iterator[str]:
        """Passages that the model reads whole, each with `heading` before it."""
        limit = min(self.token_limit + len(self.token_starts(heading)), self.max_tokens)
        return split_passages(text, lambda piece: self._fitting(self._passage_prefix + heading, piece, limit))

    def token_starts(self, text: str) -> list[int]:
        return [start for start, _ in self._counter.encode(text, add_special_tokens=False).offsets]

    def would_cut(self, tokens: int) -> bool:
        return bool(
            tokens + len(self.token_starts(self._passage_prefix)) + self._special_tokens > self.max_tokens
        )

    def embed_passages(self, passages: Sequence[str]) -> Vectors:
        return self._embed(passages, self._passage_prefix)

    def embed_query(self, query: str) -> Vectors:
        vector: Vectors = self._embed([query], self._query_prefix)[0]
        return vector

    def read_passages(self, passages: Sequence[str]) -> list[Embedded]:
        return self._read(self._index_model, passages, self._passage_prefix)

    def read_queries(self, queries: Sequence[str]) -> list[Embedded]:
        return self._read(self._index_model, queries, self._query_prefix)

    def _embed(self, texts: Sequence[str], prefix: str) -> Vectors:
        return np.array([one.vector for one in self._read(self._model, texts, prefix)], np.float32)

    @cached_property
    def _index_model(self) -> Any:
        """For what goes into the index or is looked up in it, where speed is worth the third decimal."""
        import torch

        # A CPU without instructions for bfloat16 emulates it, more slowly than it runs float32.
        is_faster = self._is_on_cpu and torch.cpu.get_capabilities().get("avx512_bf16")
        return copy.deepcopy(self._model).bfloat16() if is_faster else self._model

    def _read(self, model: Any, texts: Sequence[str], prefix: str) -> list[Embedded]:
        if not texts:
            return []
        with self._turn:
            offsets = self._model.tokenizer(
                [prefix + text for text in texts],
                truncation=True,
                max_length=self._model.max_seq_length,
                return_offsets_mapping=True,
            )["offset_mapping"]
        # Like lengths go together, for little padding. A CPU gains nothing from a large batch.
        order, size = sorted(range(len(texts)), key=lambda n: len(offsets[n])), 4 if self._is_on_cpu else 32
        embedded = {}
        for batch in (order[start : start + size] for start in range(0, len(order), size)):
            outputs = self._forward(model, [texts[n] for n in batch], prefix)
            for n, (vector, tokens) in zip(batch, outputs, strict=True):
                embedded[n] = _without_prefix(Embedded(texts[n], vector, tokens, offsets[n]), len(prefix))
        return [embedded[n] for n in range(len(texts))]

    def _forward(self, model: Any, texts: list[str], prefix: str) -> list[tuple[Vectors, Vectors]]:
        """Each text's vector and its tokens'. Not by `encode`, which makes a query a third slower."""
        import torch
        from sentence_transformers.util import batch_to_device

        try:
            with self._turn, torch.inference_mode():
                output = model(batch_to_device(model.preprocess(texts, prompt=prefix), model.device))
                vectors, tokens, masks = (output[name].float().cpu().numpy() for name in _OUTPUTS)
        except RuntimeError as error:
            raise LocalmemError(
                f"The embedder failed: {_first_line(error)} Free some memory and try again."
            ) from error
        return [
            (v / np.linalg.norm(v), own[mask > 0])
            for v, own, mask in zip(vectors, tokens, masks, strict=True)
        ]

    def _fitting(self, prefix: str, piece: str, limit: int) -> int:
        room = limit - self._special_tokens
        starts = self.token_starts(prefix + piece)
        return len(piece) if len(starts) <= room else min(starts[room] - len(prefix), len(piece) - 1)


def _without_prefix(read: Embedded, length: int) -> Embedded:
    # Special tokens end at 0, so they go with the prefix.
    own = [number for number, (_, end) in enumerate(read.spans[: len(read.tokens)]) if end > length]
    spans = [(max(read.spans[number][0] - length, 0), read.spans[number][1] - length) for number in own]
    return read._replace(tokens=read.tokens[own], spans=spans)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
