import os
import sys
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.report import Report
from pipeline.workspace.project import Project


@Parameter("job", choices=("review", "execute", "post"))
@Parameter("--shard", "K/N", "For execute: judge only the Kth of N shares of the mutants.", options.share)
@Parameter("--results", "DIR", "Where the jobs pass on their results.", kind=Path)
@Parameter("--report-only", help="Say what would block, and block nothing.")
@options.python
@options.policy
@options.output_format
def ci(
    job: str | None,
    shard: tuple[int, int] | None,
    results: Path | None,
    report_only: bool,
    python: str | None,
    policy: Path | None,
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
    share = shard or (int(os.environ.get("CI_NODE_INDEX", 1)), int(os.environ.get("CI_NODE_TOTAL", 1)))
    folder = results or Path(os.environ.get("RUNNER_TEMP") or project.repository.root, "planlock-ci")
    jobs = Jobs(project, Subject(project, trigger), ResultsFolder(folder), python, policy, report_only)
    report = (
        jobs.execute(*share)
        if job == "execute"
        else {"review": jobs.review, "post": jobs.post, None: jobs.everything}[job]()
    )
    if trigger.kind != "gitlab":  # the runner reads both streams, and other formats must stay whole
        stream = sys.stdout if options.chosen_format() == "text" else sys.stderr
        print(annotations_view.render(report, jobs.warnings), end="", file=stream)
    return report
