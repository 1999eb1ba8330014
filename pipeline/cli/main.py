"""The entry point: finds the command, and turns every ending into one report and its exit code."""

import atexit
import os
import signal
import sys
from importlib import import_module
from io import TextIOWrapper

from pipeline.cli.options import chosen_format
from pipeline.cli.parsing import Group, dispatch
from pipeline.core.errors import PlanlockError
from pipeline.core.report import EXIT_CODES, Report

# Listed here so that --help imports none of them.
COMMANDS = {
    "demo": "Watch a whole run on a bundled project. Needs no key.",
    "init": "Write a starting policy and settings.",
    "doctor": "Say what works here, and how to fix the rest.",
    "trust": "Consent to what this repository asks of your machine.",
    "run": "Take a task to a verified local branch.",
    "resume": "Carry on with a run, or send it back with a comment.",
    "stop": "Stop a run, ready to resume.",
    "runs": "List this repository's runs.",
    "show": "Show a run's plan, findings and verdict.",
    "audit": "Check that a run's record is as it was written.",
    "rule": "Decide a disputed finding.",
    "lock": "Prove checks red and commit them as a lock.",
    "verify": "Check the working tree against its locks.",
    "scan": "Find tests that a change weakened.",
    "mutate": "Find changed lines that the tests would let break.",
    "policy": "Check, explain, compare or preview the vendor policy.",
    "review": "Have outside models review a change.",
    "ci": "Check a pull request, and comment on it.",
    "hooks": "Install checks for commits, pushes and coding agents.",
    "hook": "Answer one event from a coding agent.",
    "mcp": "Serve the checks and declared actions to an agent.",
    "scoreboard": "Compare set-ups on tasks with hidden checks.",
}


_PLANLOCK = Group(
    "Lock acceptance checks before an agent writes the code, and verify that no test was weakened.",
    COMMANDS,
    lambda name: getattr(import_module(f"pipeline.cli.{name}"), name),
)


def main() -> None:
    code = EXIT_CODES["incomplete"]
    atexit.register(lambda: _leave(code))  # first, so that it runs after every other handler
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    report = _outcome(sys.argv[1:])
    code = _show(report) if isinstance(report, Report) else report
    sys.exit(code)


def _leave(code: int) -> None:
    """Without taking the interpreter apart, which is a tenth of a quick command's time."""
    sys.stdout.flush()
    os._exit(code)


def _show(report: Report) -> int:
    name = chosen_format()
    view = import_module(f"pipeline.report.{name}_view")
    if name == "text" and report.is_only_an_error:
        print(f"planlock: {report.verdict}: {view.printable(report.error)}", file=sys.stderr)
    else:
        print(view.render(report))
    return EXIT_CODES[report.verdict]


def _outcome(arguments: list[str]) -> Report | int:
    if arguments == ["--version"]:
        print(f"planlock, version {import_module('importlib.metadata').version('planlock')}")
        return 0
    try:
        outcome: Report | int = dispatch(_PLANLOCK, "planlock", arguments or ["--help"])
    except PlanlockError as error:
        return Report().fail(error)
    except (KeyboardInterrupt, EOFError):
        return Report(error="interrupted")
    except OSError as error:
        return Report(error=f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
    except Exception as error:  # a crash must not exit 1, which means "blocked"
        import traceback

        traceback.print_exc()
        return Report(error=f"a fault in planlock ({error!r}); please report it with the traceback above")
    return outcome
