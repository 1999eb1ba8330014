from dataclasses import dataclass, field

from pipeline.core.findings import MutantOutcome


@dataclass(frozen=True)
class Verdict:
    outcome: MutantOutcome
    killer: str | None = None
    tests: list[str] = field(default_factory=list)  # for a survivor, those that ran its line
    # What a kill rests on: the test files, and the functions of the mutated files, that ran. None is everything.
    rests_on: list[str] | None = None
