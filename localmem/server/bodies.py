"""The base of every request's body."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, model_validator

from localmem.server.problems import unsupported


class Body(BaseModel):
    """A field that would change the result, and that localmem lacks, is refused and never passed over."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    harmless: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="after")
    def _refuse_the_rest(self) -> Self:
        for name, value in (self.model_extra or {}).items():
            if value and name not in self.harmless:
                raise unsupported(repr(name[:60]))
        return self

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}
