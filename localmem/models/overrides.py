"""Keys of models.toml given in code."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from localmem.models.catalogue import ModelSpec
from localmem.models.keys import Table, rules_of


def with_settings(spec: ModelSpec, settings: Mapping[str, Any]) -> ModelSpec:
    """`spec` with `settings` laid over it, checked as they would be in the file."""
    rules = {key: rule for key, rule in rules_of(ModelSpec).items() if key not in ("path", "repo")}
    checked = Table(rules)("", dict(settings))
    checked["sampling"] = replace(spec.sampling, **checked.get("sampling", {}))
    return replace(spec, **checked)
