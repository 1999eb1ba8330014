"""The two ways that tests run: pytest, watched from inside, or any command that writes JUnit XML."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from pipeline.core.settings import TestSettings
from pipeline.core.text import clip
from pipeline.workspace.copies import Copy
from pipeline.workspace.outcomes import Outcome, Request, Status, SuiteRun, selects, split_id
from pipeline.workspace.sandbox.runner import Finished

INSIDE = Path(__file__).with_name("inside")
_BADNESS = {"passed": 0, "skipped": 1, "failed": 2, "error": 2}
_AROUND_A_TEST = re.compile(r"(?i)\b(set ?up|tear ?down|before(each|all)|after(each|all))")
Launch = Callable[[list[str], dict[str, str]], Finished]


def run_pytest(copy: Copy, request: Request, settings: TestSettings, launch: Launch) -> SuiteRun:
    order, results = copy.room / "request.json", copy.room / "results.jsonl"
    order.write_text(json.dumps({**asdict(request), "args": settings.args, "results": str(results)}))
    ended = launch(["{python}", str(INSIDE / "planlock_pytest.py"), str(order)], {"PLANLOCK_LAUNCHER": "1"})
    run = _started(ended)
    try:
        for event in map(json.loads, (copy.read(results) or b"").split(b"\n")[:-1]):
            if "test" in event:
                _record(run, event["test"], Outcome(event["status"], event["detail"], event["line"]))
            elif "collection_error" in event:
                run.collection_errors[event["collection_error"]] = event["detail"]
            else:
                run = replace(run, **event["facts"])
    except (ValueError, TypeError, KeyError):  # the tests wrote over our file
        return _started(ended)
    return run


def run_command(copy: Copy, request: Request, settings: TestSettings, launch: Launch) -> SuiteRun:
    from xml.etree.ElementTree import ParseError

    from junitparser import Error, JUnitXml, JUnitXmlError, Skipped

    results = copy.room / "junit.xml"
    files = sorted({split_id(target)[0] for target in request.ids or ()})
    argv = [word.replace("{junit}", str(results)) for word in settings.command]
    run = _started(launch([part for word in argv for part in (files if word == "{files}" else [word])], {}))
    try:
        suites = list(JUnitXml.fromstring(copy.read(results) or b""))
    except (ParseError, JUnitXmlError, SyntaxError):
        run.output += "\ntests.command wrote no JUnit XML to {junit}"
        return run
    for case in (case for suite in suites for case in suite):
        place = (case._elem.get("file") or case.classname or "").removeprefix(f"{copy.root}/").removeprefix("./")
        detail = clip("\n".join(f"{r.message or ''}\n{r.text or ''}" for r in case.result), 6000)
        detail = detail.replace(f"{copy.root}/", "")
        kinds: dict[type, Status] = {Skipped: "skipped", Error: "error"}
        status = kinds.get(type(case.result[0]), "failed") if case.result else "passed"
        if status == "error" and not _AROUND_A_TEST.search(detail):  # unittest and JUnit call any exception an error
            status = "failed"
        test = f"{place}::{case.name}"
        if case.name == place and status != "passed":  # how runners report a file that did not load
            run.collection_errors[place] = detail
        elif test not in request.set_aside and any(selects(target, test) for target in request.ids or [test]):
            _record(run, test, Outcome(status, detail))
    run.finished = not run.timed_out
    return run


def _started(ended: Finished) -> SuiteRun:
    return SuiteRun(timed_out=ended.timed_out, seconds=ended.seconds, output=clip(ended.output, 4000))


def _record(run: SuiteRun, test: str, outcome: Outcome) -> None:
    """Tests that share an id get the worst of their outcomes."""
    run.outcomes[test] = max(run.outcomes.get(test, outcome), outcome, key=lambda one: _BADNESS[one.status])
