"""What a check reports. Tuples, since importing dataclasses is a tenth of a scan."""

from typing import Any, Literal, NamedTuple

from pipeline.core.digests import digest

MutantOutcome = Literal["killed", "timeout", "survived", "not-covered", "error"]


class Finding(NamedTuple):
    rule: str
    message: str  # free of line numbers and timings, since the id is made from it
    path: str | None = None
    line: int | None = None
    test: str | None = None
    before: str | None = None
    after: str | None = None
    fix: str | None = None
    evidence: str | None = None
    blocking: bool = True
    explanation: str | None = None
    column: int | None = None
    key: str | None = None  # an id that was given before the finding was worded
    tests: tuple[str, ...] = ()  # from the scan: the ids of all the tests that its one cause affects
    readers: tuple[str, ...] = ()  # for a data file, the test files that mention it
    proof: str | None = None  # what running the old tests showed

    @property
    def id(self) -> str:
        """Made from content, so it survives a rebase."""
        return self.key or digest([self.rule, self.path, self.test, self.before, self.after, self.message])[:10]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return _stored_by_name(handler(source))


class NotChecked(NamedTuple):
    path: str
    reason: str

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return _stored_by_name(handler(source))


class MutantResult(NamedTuple):
    path: str
    line: int
    outcome: MutantOutcome
    patch: str
    before: str
    after: str
    operator: str = ""
    killed_by: str | None = None
    tests: tuple[str, ...] = ()  # for a survivor, those that ran its line
    explanation: str | None = None  # why a survivor does not matter

    @property
    def id(self) -> str:
        return digest(self.patch)[:10]

    @property
    def escaped(self) -> bool:
        return self.outcome in ("survived", "not-covered")

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return _stored_by_name(handler(source))


def _stored_by_name(schema: Any) -> Any:
    """Records hold these as objects, where pydantic would write a tuple as a list."""
    from pydantic_core.core_schema import plain_serializer_function_ser_schema

    return {**schema, "serialization": plain_serializer_function_ser_schema(lambda value: value._asdict())}
