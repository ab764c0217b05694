"""/v1/embeddings."""

import base64
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from localmem.errors import LocalmemError
from localmem.memory.database import storable
from localmem.memory.embedder import Embedder, Vectors, load_embedder
from localmem.models.catalogue import find_embedder
from localmem.server.bodies import Body
from localmem.server.problems import Json, Problem
from localmem.server.residents import public_name
from localmem.server.service import Served

MAX_CHARACTERS = 1_000_000  # in a request

router = APIRouter(tags=["OpenAI"])

Input = Annotated[str, Field(min_length=1)]


class EmbeddingRequest(Body):
    harmless = frozenset({"user"})

    input: Input | Annotated[list[Input], Field(min_length=1, max_length=2048)]
    model: str = Field("", max_length=300, description="The embedder of models.toml.")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


@router.post("/v1/embeddings")
def embed(body: EmbeddingRequest, service: Served) -> Json:
    name = public_name(find_embedder().name)
    if body.model not in ("", name, name.rpartition("/")[2]):
        raise Problem(404, f"The embedder here is {name!r}. Name that one.", "model_not_found")
    texts = list(map(storable, [body.input] if isinstance(body.input, str) else body.input))
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise LocalmemError(
            f"A request can have {MAX_CHARACTERS:,} characters to embed. Send fewer at a time."
        )
    with service.side_work():
        embedder = load_embedder()
        if body.dimensions not in (None, size := len(embedder.fingerprint)):
            raise LocalmemError(f"The embedder gives {size} dimensions. Leave `dimensions` out.")
        counts = [len(embedder.token_starts(text)) for text in texts]
        vectors = _whole(embedder, texts, counts)
    is_packed = body.encoding_format == "base64"
    encoded = (
        base64.b64encode(v.astype("<f4").tobytes()).decode() if is_packed else v.tolist() for v in vectors
    )
    data = [{"object": "embedding", "index": index, "embedding": one} for index, one in enumerate(encoded)]
    usage = {"prompt_tokens": sum(counts), "total_tokens": sum(counts)}
    return Json({"object": "list", "model": name, "data": data, "usage": usage})


def _whole(embedder: Embedder, texts: list[str], counts: list[int]) -> list[Vectors]:
    """A text too long for the embedder is the mean of its passages, so that none of it is cut off."""
    parts = [
        list(embedder.split(text)) if embedder.would_cut(count) else [text]
        for text, count in zip(texts, counts, strict=True)
    ]
    vectors = iter(embedder.embed_passages([passage for passages in parts for passage in passages]))
    sums = (np.sum([next(vectors) * len(passage) for passage in passages], axis=0) for passages in parts)
    return [one / np.linalg.norm(one) for one in sums]
