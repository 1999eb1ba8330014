"""Stage 6: the person approves, and the checks are committed alone on the run's own branch."""

import re
from dataclasses import replace

import click

from pipeline.core.errors import PlanlockError
from pipeline.core.text import count, listing, one_line
from pipeline.policy.consent import on_a_terminal, require_consent, setup_requests
from pipeline.report.text_view import printable
from pipeline.stages.branch import commit_lock
from pipeline.stages.plan_format import as_text
from pipeline.stages.run import Run
from pipeline.workspace.actions import install_packages
from pipeline.workspace.scratch import remove


def lock(run: Run) -> None:
    state = run.state
    with run.quietly(), run.asker.gate.budget.clock_stopped():
        if on_a_terminal() and not run.wishes.yes and (comment := _ask_approval(run)):
            state.take_comment(run.asker.gate.redact(comment))
            return
        _approve_dependencies(run)
    _install_dependencies(run)
    assert state.proved
    if state.proved != state.committed:
        proved, earlier = state.proved, state.committed
        dropped = {path: run.base.entries.get(path) for path in (earlier.files if earlier else ())}
        if state.lock_digest:
            reason = one_line(state.revision_reason or "the plan was revised", 300)
            proved = replace(proved, supersedes=[state.lock_digest], reasons=[reason])
        state.lock_digest = commit_lock(run, proved, run.plan.title, {**dropped, **run.plan.files})
        state.committed = state.proved
        run.note(f"{count(len(proved.checks), 'check')} locked on {state.branch}")
    state.plan_is_locked = True


def _ask_approval(run: Run) -> str | None:
    """The person's comment, or None if they approve."""
    click.echo(printable(f"\n{as_text(run.plan, with_files=False)}\n"), err=True)
    for concern in run.state.concerns:
        click.echo(printable(f"{concern.status} ({concern.severity}): {concern.title}"), err=True)
    menu = "Lock these checks? [a]pprove, [v]iew them, [c]omment or [q]uit"
    while (choice := click.prompt(menu, type=click.Choice("avcq", False), show_choices=False, err=True)) == "v":
        click.echo(printable(as_text(run.plan)), err=True)
    if choice == "q":
        raise PlanlockError("the plan was not approved, and nothing was locked")
    return str(click.prompt("Your comment for the planner", err=True)) if choice == "c" else None


def _approve_dependencies(run: Run) -> None:
    """--yes never does this: a model can invent a package's name, and anyone can then publish under it."""
    state, approved = run.state, {_name(package) for package in run.wishes.approve}
    wanted = [d for d in run.plan.dependencies if d.package not in state.approved_packages]
    if wanted and not run.project.settings.setup.command:
        raise PlanlockError(
            f"the plan needs {listing(d.package for d in wanted)}, but the settings declare no setup.command to "
            "install it; add one, or ask for a plan without it with --feedback"
        )
    for dependency in wanted:
        question = printable(f"Install {dependency.package} for this run? ({one_line(dependency.reason)})")
        if _name(dependency.package) in approved or (on_a_terminal() and click.confirm(question, err=True)):
            state.approved_packages.append(dependency.package)
    if missing := [d.package for d in wanted if d.package not in state.approved_packages]:
        flags = " ".join(f"--approve {_name(package)}" for package in missing)
        raise PlanlockError(f"the plan adds {', '.join(missing)}; if you agree, resume with {flags}")
    if wanted:
        require_consent(run.repository, setup_requests(run.project.settings))


def _install_dependencies(run: Run) -> None:
    packages = [dependency.package for dependency in run.plan.dependencies]
    if packages != run.state.installed_packages:
        remove(run.environment)  # a package that the plan dropped must not keep the tests passing
        if packages:
            install_packages(run.plain_bench, packages, run.environment)
            run.note(f"installed {', '.join(packages)} for this run only")
        run.state.installed_packages, run.state.verified_tree = packages, None


def _name(package: str) -> str:
    return re.split(r"(?<=.)[\[=<>!~@]", package)[0].lower().replace("_", "-")
