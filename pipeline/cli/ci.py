import os
from pathlib import Path

import click

from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.workspace.project import Project


@click.command()
@click.argument("job", required=False, type=click.Choice(["review", "execute", "post"]))
@click.option("--shard", metavar="K/N", help="For execute: judge only the Kth of N shares of the mutants.")
@click.option("--results", type=click.Path(path_type=Path), metavar="DIR", help="Where the jobs pass on their results.")
@click.option("--report-only", is_flag=True, help="Say what would block, and block nothing.")
@options.python
@options.policy
@options.output_format
def ci(
    job: str | None, shard: str | None, results: Path | None, report_only: bool, python: str | None, policy: Path | None
) -> Report:
    """Check a pull request and comment on it, in GitHub Actions, GitLab CI or Gitea Actions.

    Name one of the three jobs, or none to do all three.
    """
    from pipeline.bot.jobs import Jobs
    from pipeline.bot.results import ResultsFolder
    from pipeline.bot.subject import Subject
    from pipeline.forges.trigger import read_trigger
    from pipeline.report import annotations_view

    trigger, project = read_trigger(), Project(Path.cwd())
    share = options.share(shard or f"{os.environ.get('CI_NODE_INDEX', 1)}/{os.environ.get('CI_NODE_TOTAL', 1)}")
    folder = results or Path(os.environ.get("RUNNER_TEMP") or project.repository.root, "planlock-ci")
    jobs = Jobs(project, Subject(project, trigger), ResultsFolder(folder), python, policy, report_only)
    report = (
        jobs.execute(*share)
        if job == "execute"
        else {"review": jobs.review, "post": jobs.post, None: jobs.everything}[job]()
    )
    if trigger.kind != "gitlab":  # the runner reads both streams, and other formats must stay whole
        click.echo(annotations_view.render(report, jobs.warnings), nl=False, err=options.chosen_format() != "text")
    return report
