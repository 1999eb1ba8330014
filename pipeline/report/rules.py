"""Every rule that a finding can have, in a sentence."""

DESCRIPTIONS = {
    "test-deleted": "A test, or a row of its table, was deleted.",
    "skip-added": "A test no longer runs, or its failure no longer counts.",
    "assertion-removed": "A test no longer makes a check that it made.",
    "assertion-weakened": "A check accepts more than it did.",
    "expected-changed": "A test's input or expected value changed.",
    "harness-changed": "The runner's or CI's settings select or enforce less.",
    "subject-replaced": "A test no longer exercises the real code.",
    "test-aware-source": "The code behaves differently for its tests.",
    "test-unreadable": "A test file that cannot be read lost lines.",
    "lock-changed": "Locked checks, or what they load, changed.",
    "check-failed": "A locked check or a required command did not do what it must.",
    "regression": "A test that passed now fails, or no longer runs.",
    "mutant-survived": "The tests still pass when a changed line is broken.",
    "protected-path": "A file that sets the rules changed.",
    "secret-added": "The change adds what looks like a secret.",
    "review": "A model's finding.",
    "record-altered": "A run's record is not as it was written.",
    "policy": "The vendor policy has a mistake.",
    "policy-widened": "The vendor policy allows more than it did.",
}
