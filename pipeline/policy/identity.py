"""What a repository is called in a policy."""

import os
import re

from pipeline.core.layout import in_ci
from pipeline.workspace.git import Repository

_ADDRESS = re.compile(
    r"(?P<scheme>[a-z+]+://)?(?:[^/]*@)?(?P<host>\[[^]]+\]|[^/:]+)(?(scheme)(?::\d*)?|(?::\d+(?=/[^/]+/.))?)[:/]*(?P<path>.*)"
)
_PAGE = re.compile(
    r"([^/]+/[^/]+/[^/]+)/(tree|blob|src|pulls?|issues|commits?|settings|actions|browse|wiki|releases|branches|tags"
    r"|security|compare|projects|discussions|pull-requests|overview)(/.*)?"
)
_SPELLINGS = {  # forges that give one repository several paths
    r"^(?:ssh\.)?dev\.azure\.com/(?:v3/)?([^/]+/[^/]+)(?:/_git)?/([^/]+).*": r"dev.azure.com/\1/\2",
    r"^([^/]+)/projects/([^/]+)/repos/([^/]+).*": r"\1/\2/\3",
    r"^(?![^/]*git(?:hub|lab))([^/]+)/scm/([^/]+/[^/]+)$": r"\1/\2",
    r"^(github\.com)/orgs/([^/]+).*": r"\1/\2",
    r"^([^/]*gitlab[^/]*)/groups/": r"\1/",
}
_SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}


def normalise(address: str) -> str:
    """host/owner/name, from any spelling of a remote."""
    if not (parts := _ADDRESS.fullmatch(address.strip().lower())):
        raise ValueError(f"{address} is not a repository; write it as host/owner/name")
    host = parts["host"].rstrip(".").removeprefix("www.")
    path = "/".join(filter(None, parts["path"].split("/"))).removesuffix(".git")
    name = "/".join(filter(None, (_SSH_HOSTS.get(host, host), path)))
    for spelling, usual in _SPELLINGS.items():
        name = re.sub(spelling, usual, name)
    return name


def normalise_typed(address: str) -> str:
    """Also from the address of any page of the repository, as a browser shows it."""
    if re.search(r"[\s,]", address := re.split("[?#]", address.strip())[0]):
        raise ValueError(f'"{address}" is not one repository; give each a rule of its own, or make a group')
    name = normalise(address).split("/-/")[0]
    host, *path = name.split("/")
    if host in ("github.com", "bitbucket.org"):
        return "/".join([host, *path[:2]])
    page = _PAGE.fullmatch(name) if address.startswith("http") and not re.search("gitlab|azure", host) else None
    return page[1] if page else name


def names_of(repository: Repository) -> list[str]:
    if in_ci() and (named := _name_from_forge()):
        return [normalise(named)]
    written = repository.lines("config", "--get-regexp", r"^remote\..*\.(push)?url$", ok=(0, 1))
    rewritten = repository.lines("remote", "-v")  # after url.<base>.insteadOf
    urls = [row.partition(" ")[2] for row in written] + [row.partition("\t")[2].split(" (")[0] for row in rewritten]
    remotes = sorted({normalise(url) for url in urls if re.match(r"[^/]+:", url) and not url.startswith("file:")})
    home = repository.git_folder.parent if repository.git_folder.name == ".git" else repository.root
    return remotes or [f"local/{home.name.lower()}"]


def _name_from_forge() -> str | None:
    if name := os.environ.get("GITHUB_REPOSITORY"):
        return f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{name}"
    return os.environ.get("CI_PROJECT_URL")
