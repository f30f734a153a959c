"""Typed, validated settings. Every learner, estimator, strategy and job is configured by one of these."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from offrl.core.errors import InputError, suggest
from offrl.core.ids import work_id

PER_MEMBER = "per member"

# These may differ within a population. They are floats in a config and reach a learner as [M, 1, 1] tensors.
if TYPE_CHECKING:
    PerMember = Any
    PerMemberShare = Any
else:
    PerMember = Annotated[float, Field(ge=0), PER_MEMBER]
    PerMemberShare = Annotated[float, Field(ge=0, le=1), PER_MEMBER]

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**62)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Widths = tuple[Annotated[int, Field(ge=1, le=16384)], ...]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Validate `values`; `prefix` is how a user spells their group, such as "algo."."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            fault = error.errors()[0]
            key = str(fault["loc"][0]) if fault["loc"] else ""
            inner = cls.model_fields[key].annotation if key in cls.model_fields else None
            if len(fault["loc"]) > 1 and isinstance(inner, type) and issubclass(inner, Settings):
                inner.parse(values[key], f"{prefix}{key}.")
            if fault["type"] == "extra_forbidden":
                raise InputError(f"{prefix}{key} is not an option here. {suggest(key, cls.model_fields)}") from None
            if fault["type"] == "missing" or fault["input"] is None:
                raise InputError(f"{prefix}{key} needs a value. Add {prefix}{key}=...") from None
            reasons = dict.fromkeys(e["msg"] for e in error.errors() if e["loc"][:1] == fault["loc"][:1])
            reason = "; or ".join(text[0].lower() + text[1:] for text in reasons)
            raise InputError(f"{prefix}{key}={values.get(key, fault['input'])} is not allowed: {reason}.") from None

    @classmethod
    def per_member_fields(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if PER_MEMBER in field.metadata]

    def shared(self) -> dict[str, Any]:
        """The settings that all members of a population must have in common."""
        return self.model_dump(mode="json", exclude=set(self.per_member_fields()))


class Component(Settings):
    """Settings that name a choice in a config group, and carry its behaviour."""

    revision: ClassVar[int] = 1  # raise it when results change, so that stored work is not mistaken for the new
    name: str

    def identity(self) -> str:
        return work_id(self.name, type(self).__name__, self.revision, self.model_dump(mode="json"))
