import pytest
import yaml


def test_only_the_review_job_has_keys_and_only_the_post_job_can_write(repo):
    repo.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    repo.write({"uv.lock": ""})
    assert repo.planlock("init", "--ci", "--source", "https://github.com/acme/planlock.git@v1").code == 0
    ours, forks = (
        yaml.safe_load(repo.read(f".github/workflows/planlock{name}.yml"))["jobs"] for name in ("", "-forks")
    )
    assert (list(ours), list(forks)) == (["review", "execute", "post"], ["review", "post"])
    for name, job in [*ours.items(), *forks.items()]:
        assert ("secrets." in str(job), "write" in job["permissions"].values()) == (name == "review", name == "post")
        assert ("head.sha" in str(job["steps"]), "uv sync" in str(job)) == (name == "execute",) * 2
        assert "acme/planlock@v1" in [step.get("uses") for step in job["steps"]]


@pytest.mark.parametrize(
    ("host", "path"),
    [("gitlab.example.com", ".gitlab/planlock.yml"), ("codeberg.org", ".gitea/workflows/planlock.yml")],
)
def test_the_forge_follows_the_remote_and_nothing_is_overwritten(repo, host, path):
    repo.git("remote", "add", "origin", f"https://{host}/acme/shop")
    repo.write({".gitlab-ci.yml": "stages: [build]\n"} if "gitlab" in host else {})
    repo.planlock("init", "--ci", "--source", f"{host}/acme/planlock@v1")
    assert f"https://{host}/acme/planlock@v1" in str(yaml.safe_load(repo.read(path)))
    assert ('stage: "build"' in repo.read(path)) == ("gitlab" in host)
    repo.write({path: "mine"})
    assert f"kept your {path}" in repo.planlock("init", "--ci").stdout
    assert repo.read(path) == "mine"
