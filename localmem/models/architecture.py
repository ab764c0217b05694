"""Reads a checkpoint's config.json, and refuses whatever llama.cpp's Llama would compute differently."""

from dataclasses import dataclass
from typing import Any, Self

import gguf
import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError

_LLAMA3_ROPE_KEYS = ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings")
_ROPE_KEYS = {"default": (), "linear": ("factor",), "llama3": _LLAMA3_ROPE_KEYS}


class NotConvertible(LocalmemError):
    def __init__(self, repo: str, reason: str) -> None:
        super().__init__(f"Cannot convert {repo}: {reason}. Use a GGUF file of this model instead.")


@dataclass(frozen=True)
class Architecture:
    repo: str
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    head_width: int
    vocab_size: int
    context: int
    norm_epsilon: float
    tied_embeddings: bool
    attention_bias: bool
    mlp_bias: bool
    rope_base: float
    rope_type: str
    rope: dict[str, float]

    @classmethod
    def from_config(cls, repo: str, config: Any) -> Self:
        try:
            return cls._read(repo, config)
        except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise NotConvertible(repo, f"its config.json is incomplete or malformed ({error})") from error

    @classmethod
    def _read(cls, repo: str, config: dict[str, Any]) -> Self:
        kind = (config.get("architectures") or [config.get("model_type", "unknown")])[0]
        if kind != "LlamaForCausalLM":
            raise NotConvertible(repo, f"its architecture is {kind}, and only LlamaForCausalLM is converted")
        if config.get("quantization_config"):
            raise NotConvertible(repo, "its weights are already quantised for another runtime")
        if config.get("hidden_act", "silu") != "silu":
            raise NotConvertible(repo, f"its activation is {config['hidden_act']}, not silu")
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        rope_type = rope.get("rope_type") or rope.get("type") or "default"
        if rope_type not in _ROPE_KEYS:
            raise NotConvertible(repo, f"its RoPE scaling is {rope_type!r}, not linear or llama3")
        if rope.get("partial_rotary_factor", config.get("partial_rotary_factor")) not in (None, 1):
            raise NotConvertible(repo, "it applies RoPE to a part of each head")
        width, heads = int(config["hidden_size"]), int(config["num_attention_heads"])
        # The defaults are those of transformers' LlamaConfig.
        return cls(
            repo=repo,
            layers=int(config["num_hidden_layers"]),
            width=width,
            feed_forward=int(config["intermediate_size"]),
            heads=heads,
            kv_heads=int(config.get("num_key_value_heads") or heads),
            head_width=int(config.get("head_dim") or width // heads),
            vocab_size=int(config["vocab_size"]),
            context=int(config.get("max_position_embeddings", 2048)),
            norm_epsilon=float(config.get("rms_norm_eps", 1e-6)),
            tied_embeddings=bool(config.get("tie_word_embeddings")),
            attention_bias=bool(config.get("attention_bias")),
            mlp_bias=bool(config.get("mlp_bias")),
            rope_base=float(rope.get("rope_theta") or config.get("rope_theta") or 10000),
            rope_type=rope_type,
            rope={key: float(rope[key]) for key in _ROPE_KEYS[rope_type]},
        )

    def refusal(self, reason: str) -> NotConvertible:
        return NotConvertible(self.repo, reason)

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        """Every tensor that the checkpoint must have, under transformers' names."""
        width, queries, keys = self.width, self.heads * self.head_width, self.kv_heads * self.head_width
        matrices = {
            "self_attn.q_proj": (queries, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, queries),
            "mlp.gate_proj": (self.feed_forward, width),
            "mlp.up_proj": (self.feed_forward, width),
            "mlp.down_proj": (width, self.feed_forward),
        }
        shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens.weight": (self.vocab_size, width)}
        for layer in range(self.layers):
            for norm in ("input_layernorm", "post_attention_layernorm"):
                shapes[f"model.layers.{layer}.{norm}.weight"] = (width,)
            for name, shape in matrices.items():
                shapes[f"model.layers.{layer}.{name}.weight"] = shape
                if self.mlp_bias if name.startswith("mlp") else self.attention_bias:
                    shapes[f"model.layers.{layer}.{name}.bias"] = shape[:1]
        shapes["model.norm.weight"] = (width,)
        if not self.tied_embeddings:
            shapes["lm_head.weight"] = (self.vocab_size, width)
        return shapes

    @property
    def parameters(self) -> int:
        return sum(int(np.prod(shape)) for shape in self.tensor_shapes().values())

    def rope_factors(self) -> NDArray[np.float32] | None:
        """What Llama 3 divides each frequency by: from 1 for short wavelengths to `factor` for long."""
        if self.rope_type != "llama3":
            return None
        factor, low, high, trained = (self.rope[key] for key in _LLAMA3_ROPE_KEYS)
        wavelengths = 2 * np.pi * self.rope_base ** (np.arange(0, self.head_width, 2) / self.head_width)
        unscaled = np.clip((trained / wavelengths - low) / (high - low), 0, 1)
        return np.asarray(1 / (unscaled + (1 - unscaled) / factor), dtype=np.float32)

    def describe(self, writer: gguf.GGUFWriter) -> None:
        writer.add_block_count(self.layers)
        writer.add_context_length(self.context)
        writer.add_embedding_length(self.width)
        writer.add_feed_forward_length(self.feed_forward)
        writer.add_head_count(self.heads)
        writer.add_head_count_kv(self.kv_heads)
        writer.add_key_length(self.head_width)
        writer.add_value_length(self.head_width)
        writer.add_vocab_size(self.vocab_size)
        writer.add_layer_norm_rms_eps(self.norm_epsilon)
        writer.add_rope_dimension_count(self.head_width)
        writer.add_rope_freq_base(self.rope_base)
        if self.rope_type == "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(self.rope["factor"])
