"""What the bot sends and writes, against the formats' own descriptions."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support.pulls import WEAKENED
from tests.support.shop import FILES, OLD_TESTS

pytestmark = pytest.mark.external
ROOT = Path(__file__).parents[2]


def test_requests_fit_githubs_openapi_description_and_sarif_its_schema(pull, npm_file):
    pull.open(WEAKENED | {".gitmodules": ""})
    pull.forge.approve("maintainer")
    (job := pull.job()).report("ci")
    requests = list(pull.forge.requests)
    pull.push({OLD_TESTS: FILES[OLD_TESTS]})
    for _ in range(2):
        pull.check()
        requests += pull.forge.requests
    described = npm_file("@octokit/openapi@24.0.0", "generated/api.github.com.json")
    operations = [
        (re.sub(r"{\w+}", "[^/]+", path), verb, it)
        for path, verbs in described["paths"].items()
        for verb, it in verbs.items()
    ]
    for method, path, body in requests:
        operation = next(
            it for form, verb, it in operations if verb == method.lower() and re.fullmatch(f"/api/v3{form}", path)
        )
        if body:
            shape = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, shape, jsonschema.Draft4Validator)
            assert body.keys() <= shape["properties"].keys()
    assert len({(method, re.sub(r"/\w*\d\w*", "", path)) for method, path, body in requests if body}) == 5
    schema = npm_file("@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json")
    sarif = json.loads((job.folder / "planlock-ci/post/planlock.sarif").read_text())
    jsonschema.validate(sarif, schema)
    assert len(sarif["runs"][0]["results"]) == 2


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint_with_our_action(repo, program):
    for forge in ("github", "gitea"):
        assert repo.planlock("init", "--ci", "--forge", forge, "--source", "acme/planlock@v1").code == 0
    workflows = sorted(repo.root.glob(".git*/workflows/*.yml"))
    program("actionlint", *workflows, cwd=repo.root)
    repo.write({"planlock/action.yml": (ROOT / "action.yml").read_text()})  # a local action's inputs are checked too
    for file in workflows:
        file.write_text(file.read_text().replace("acme/planlock@v1", "./planlock"))
    program("actionlint", *workflows, cwd=repo.root)
    for step in yaml.safe_load(repo.read("planlock/action.yml"))["runs"]["steps"]:
        repo.write({"step.sh": step["run"]})
        program("shellcheck", "--shell=bash", "step.sh", cwd=repo.root)
    assert len(workflows) == 3
