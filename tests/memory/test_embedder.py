import numpy as np
import pytest
from tokenizers import Tokenizer

from localmem.errors import LocalmemError
from localmem.memory.embedder import Embedder, load_embedder
from localmem.models.catalogue import find_embedder
from localmem.models.pull import pull


def test_it_is_loaded_once():
    assert load_embedder() is load_embedder()


def test_passages_fit_the_real_token_limit_with_their_prefix():
    folder = pull(find_embedder())
    embedder = Embedder(folder, "query: ", "passage: ")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    for text in ("Plain words here. " * 300, "東京に住む" * 300, "0x9f3a,7c;" * 300, "Барсик🦜 " * 300):
        sizes = [len(tokenizer.encode("passage: " + passage)) for passage in embedder.split(text)]
        assert embedder.token_limit * 0.8 < max(sizes) <= embedder.token_limit
    plain = load_embedder()
    assert np.allclose(embedder.embed_query("a"), plain.embed_query("query: a"), atol=1e-5)
    assert np.allclose(embedder.embed_passages(["a"]), plain.embed_passages(["passage: a"]), atol=1e-5)


def test_tokens_point_into_the_text_and_leave_out_the_prefix():
    embedder = Embedder(pull(find_embedder()), "query: ", "passage: ")
    texts = ["The café is shut?", "no", "\u200b"]
    read = embedder.read_passages(texts)
    pieces = [[passage.text[start:end] for start, end in passage.spans] for passage in read]
    assert pieces == [["The", "café", "is", "shut", "?"], ["no"], []]
    assert [len(passage.tokens) for passage in read] == [5, 1, 0]
    assert np.allclose([passage.vector for passage in read], embedder.embed_passages(texts), atol=0.02)
    assert np.allclose(embedder.read_queries(["no"])[0].vector, embedder.embed_query("no"), atol=0.02)


def test_a_folder_without_a_model_gets_one_line(tmp_path):
    with pytest.raises(LocalmemError, match=r"^Cannot load the embedder in .*models\.toml\.$"):
        Embedder(tmp_path)
