"""The entry point: finds the command, and turns every ending into one report and its exit code."""

import atexit
import os
import signal
import sys
from importlib import import_module

import click

from pipeline.cli.options import chosen_format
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


class LateCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"pipeline.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LateCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="planlock")
def planlock() -> None:
    """Lock acceptance checks before an agent writes the code, and verify that no test was weakened."""


def main() -> None:
    code = EXIT_CODES["incomplete"]
    atexit.register(lambda: _leave(code))  # first, so that it runs after every other handler
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    report = _outcome(sys.argv[1:])
    code = _show(report) if isinstance(report, Report) else report
    sys.exit(code)


def _leave(code: int) -> None:
    """Without taking the interpreter apart, which is a tenth of a quick command's time."""
    sys.stdout.flush()
    os._exit(code)


def _show(report: Report) -> int:
    name = chosen_format()
    bare_error = name == "text" and report.error and report == Report(error=report.error, refused=report.refused)
    view = import_module(f"pipeline.report.{name}_view")
    if bare_error:
        click.echo(f"planlock: {report.verdict}: {view.printable(report.error)}", err=True)
    else:
        click.echo(view.render(report))
    return EXIT_CODES[report.verdict]


def _outcome(arguments: list[str]) -> Report | int:
    try:
        outcome: Report | int = planlock.main(arguments or ["--help"], "planlock", standalone_mode=False)
    except PlanlockError as error:
        return Report().fail(error)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "planlock"
        return Report(error=f"{' '.join(error.format_message().split())} See `{command} --help`.")
    except (click.Abort, KeyboardInterrupt):
        return Report(error="interrupted")
    except OSError as error:
        return Report(error=f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
    except Exception as error:  # a crash must not exit 1, which means "blocked"
        import traceback

        traceback.print_exc()
        return Report(error=f"a fault in planlock ({error!r}); please report it with the traceback above")
    return outcome
