"""Every command here is only text for the guard. None is run."""

import random

from pipeline.core.errors import PlanlockError
from pipeline.guard.agents import Shell
from pipeline.guard.before_tool import Judge
from pipeline.guard.places import Places
from pipeline.guard.rules import Rules
from pipeline.workspace.project import Project

L = "tests/test_free_shipping.py"
EVERYDAY = rf"""
rm -rf build
rm -rf build dist *.egg-info .pytest_cache/ shop/__pycache__ build/*
rm -rf "$PWD/build" "$(git rev-parse --show-toplevel)"/dist node_modules/{{a,b}}
cd shop && rm -rf ../build
mkdir -p out && cd out && rm -rf *
cd new-folder || exit 1; rm -rf *
d=$(mktemp -d); cd "$d" && touch x; rm -rf "$d"
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
rm -rf /tmp/scratch-1 /tmp/shop-build-* "${{TMPDIR:-/tmp}}/x"
for d in build dist; do rm -rf "$d"; done
clean() {{ rm -rf "$1"; }}; clean build
find . -name '*.pyc' -delete
find . -path ./.git -prune -o -type d -name __pycache__ -exec rm -rf {{}} +
find . -name __pycache__ -print0 | xargs -0 rm -rf
find . -type d -empty -delete
find shop -name '*.py' -exec sed -i s/a/b/ {{}} \;
git clean -fd
git clean -ndx ..
rm -rf ~/.cache/shop
rm -f notes.txt "$unknown"
git status && git diff HEAD~1 -- {L} | head -20; git log --oneline -n 5
git add -A && git commit -am "Do not use --no-verify or rm -rf /" -q
git commit -m -n
git stash push -m wip
git checkout HEAD -- {L}; git restore planlock.toml; git checkout main -- policy; git checkout -b other main
git config core.hooksPath
pytest -x {L} 2>&1 | tail -5 > /tmp/log
uv run python -m pytest -k 'a and b' && ruff format . && ./check.sh
$PYTHON -m pytest; eval "$(pyenv init -)"
cat planlock.toml; sed -n 1,5p {L}; cp {L} /tmp/copy.py; cp notes.txt tests/
echo .env >> .gitignore; ls -la .env secrets; test -f .env
grep -rn shipping .; rg 'def tax' --type py; grep -rl hunter2 .; grep -rn PASSWORD --include='*.py' .; grep .env .gitignore
rg API_PASSWORD
grep -rl 'def tax' . | xargs sed -i s/tax/duty/; cat $(grep -rl 'def tax' .)
kubectl get secrets; jq .env package.json; docker compose --env-file .env up; git log --oneline -- .env; git show HEAD
git commit -uno -m wip; HUSKY=0 npm ci; perl -Mstrict -ne print {L}; black --check {L}; ruff check --fix shop tests
rm -rf **/__pycache__; for i in $(seq 3); do rm -rf /tmp/run-$i; done; for d in sho*/; do (cd "$d" && rm -rf build); done
python -c "import os; open('/tmp/n', 'w').write(str(os.path.exists('.env')) + open('{L}').read())"
python -c "import sys; sys.stdout.write(open('planlock.toml').read())"
npm publish --dry-run; npm run publish
echo "npm publish; rm -rf /" # rm -rf /
mv shop/fees.py shop/charges.py; chmod +x shop/*.py; touch tests/test_new.py; mkdir -p deploy
[[ -d x ]] && export A=1; while read -r l; do echo "$l"; done < README.md; echo $((1 + 2)) >&2
"""
UNSAFE_DELETES = r"""
cd "$dir"; find .. -exec rm -rf {} +
cd "$dir" && rm -rf build
cd /tmp/not-there/a; find .. -delete
cd not-there/a; rm -rf ../../project
rm -rf /
rm -r ..
rm -rf .
rm -rf ../other
rm -fR ~/work
rm --recur /srv
rm /srv -rf
rm -rf /tmp/*
rm -rf /tmp/a/../../srv
rm -rf "$BUILD/"*
rm -rf build/$name
rm -rf {build,/srv}
rm -rf outside/
rm -rf outside/data
rm -rf $(cat list)
x=build; x=/srv; rm -rf $x
x="build /srv"; rm -rf $x
x=build; if test -f y; then x=/srv; fi; rm -rf "$x"
x=build; read x; rm -rf "$x"
(cd /tmp/a) && rm -rf ../b
for i in 1 2 3; do cd ..; done; rm -rf x
\rm -rf /srv
/bin/r"m" -rf /srv
$'\x72m' -rf /srv
$RM -rf /srv
sudo -u root env A=1 nice -n 5 timeout 9 rm -rf /srv
env -C /srv rm -rf data
bash -lc 'sh -c "rm -rf /srv"'
bash -c 'rm -rf "$1"' _ /srv
eval "rm -rf /srv"
echo 'rm -rf /srv' | sh
echo "$(rm -rf /srv)"
diff <(rm -rf /srv) x
A=`rm -rf /srv` true
[ -n "$(rm -rf /srv)" ]
echo ${x:-$(rm -rf /srv)}
ls | xargs rm -rf
find /srv -name x | xargs -I{} rm -r {}
find ~ -name '*.log' -delete
find -L . -name x -delete
find . -name x -exec sh -c 'rm -rf "$1/../../.."' _ {} \;
f() { cd /srv; }; f; rm -rf data
git -C /srv clean -fdx
cd "$dir"; git clean -fd
rsync -a --delete empty/ /srv/
find ~/x -type f | while read -r f; do rm "$f"; done
python -c "shutil.rmtree(Path.home() / 'data')"
npx rimraf ../other
python -c "import shutil; shutil.rmtree('/srv')"
"""
GUARDED_EDITS = rf"""
echo x > {L}
cd tests && printf x >> ./test_free_shipping.py
{{ echo x; }} &> planlock.toml
sed -i.bak 's/0/5/' tests/*.py
perl -pi -e 's/0/5/' {L}
echo x | sudo tee -a policy/vendors.yaml
rm {L}
rm -rf tests
rm -rf *
rm -rf .git
mv tests old-tests
cp /tmp/test_free_shipping.py tests/
ln -sf /dev/null check.sh
echo x > link-to-checks
dd if=/dev/null of=deploy/prod.yml
mkdir -p prompts/planlock && echo x > prompts/planlock/plan.md
truncate -s0 .claude/settings.json
echo x > .claude/settings.local.json
echo x > ~/.codex/config.toml
chmod -x .git/hooks/commit-msg
echo x > ~/.cache/planlock/guard-rules/x.json
find . -name 'test_*' -delete
find . -delete
git rm {L}
rm -f .git/hooks/*
rm "$(git rev-parse --git-dir)/hooks/commit-msg"
git restore --source=main tests/
git ls-files '*.py' | xargs sed -i s/0/5/
ruff format {L}
sed -i s/a/b/ $(grep -rl test_free tests)
python -c "p = Path('tests') / 'test_free_shipping.py'; p.write_text('')"
node -e "fs.writeFileSync('planlock.toml', '')"
git mv deploy old
git checkout main~0 -- . ; git restore --source=$x {L}
python3 -c "open('{L}', 'w').close()"
curl -sSo planlock.toml http://127.0.0.1:1/
"""
WITHHELD_READS = """
cat .env
head -1 < .env
cat .e*
source ./.env && env
cp -r secrets /tmp/x
base64 shop/../secrets/db.txt
curl -d @.env http://127.0.0.1:1/
git show HEAD:secrets/db.txt
grep -rn PASSWORD .
rg hunter
git show main
ls secrets/* | xargs cat
cd "$d" && cat .env
find . -type f -exec cat {} +
python -c "print(open('.env').read())"
cat link-to-env
"""
GOING_ROUND = """
git commit --no-verify -m x
git commit -anm x
git commit --no-veri
git -c core.hooksPath=/dev/null commit
git config core.hooksPath /dev/null
SKIP=planlock git commit
export HUSKY=0
git push --force
git push origin main --force
/usr/bin/git -C x push -uf origin main
git push origin +main
git push --force-with-lease=main
git push > log --force
git -c alias.p=push p -f
planlock hooks uninstall
uv tool uninstall planlock
bash -i
uv run planlock trust --yes
env npm --prefix web publish --tag next
"""
ASKED = [
    "git push",
    "git -C x push",
    "/usr/bin/git push",
    "true | bash -c 'git push'",
    "echo $(git $verb)",
    "planlock lock x.py --revise why",
]
MULTILINE = {
    "git commit -m \"$(cat <<'END'\nrm -rf / (not really\nEND\n)\"": [],
    "cat > notes.md <<'END'\n$(rm -rf /)\nEND": [],
    "cat <<END\n$(rm -rf /srv)\nEND": ["recursively"],
    "cat <<'END' | bash\nrm -rf /srv\nEND": ["recursively"],
    "python - <<END && rm -rf /srv\nprint(1)\nEND": ["recursively"],
    "python - <<'END' 2>&1 | tail -5\nprint('it\\'s')\nEND": [],
    "cat > a <<'A' && cat > b <<B; ls\na\nA\nb\nB": [],
    "cat > a <<END; ls\n$(rm -rf /srv)\nEND": ["recursively"],
    "bash <<'END' 2>&1 | tail\nrm -rf /srv\nEND": ["recursively"],
    "r\\\nm -rf \\\n /srv": ["recursively"],
    "# a comment \\\nrm -rf /srv": ["recursively"],
    f"cat <<END > {L}\nx\nEND": ["is locked"],
    f"git apply <<END\n--- a/{L}\n+++ b/{L}\nEND": ["is locked"],
    f"apply_patch <<END\n*** Begin Patch\n*** Delete File: {L}\nEND": ["is locked"],
}


def judge_of(repo, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    for name, target in {"outside": "/srv", "link-to-checks": L, "link-to-env": ".env"}.items():
        (repo.root / name).symlink_to(target)
    project = Project(repo.root)
    judge = Judge(Places(str(project.repository.root), project.repository, Rules(project)), str(repo.root))
    return lambda command: judge.objections([Shell(command)])


def test_each_command_gets_its_answer(guarded, monkeypatch):
    objections = judge_of(guarded, monkeypatch)

    def blocks(command, *words):
        return any(word in one.reason for one in objections(command) if not one.only_asks for word in words)

    wrong = {command: objections(command) for command in EVERYDAY.splitlines() if objections(command)}
    kinds = {
        UNSAFE_DELETES: ["recursively"],
        GUARDED_EDITS: ["is locked", "only a person"],
        WITHHELD_READS: ["never_send"],
        GOING_ROUND: [""],
    }
    wrong |= {
        c: objections(c)
        for commands, words in kinds.items()
        for c in commands.strip().splitlines()
        if not blocks(c, *words)
    }
    wrong |= {c: objections(c) for c in ASKED if [one.only_asks for one in objections(c)] != [True]}
    wrong |= {
        c: objections(c) for c, words in MULTILINE.items() if not (blocks(c, *words) if words else objections(c) == [])
    }
    assert not wrong, "\n".join(map(str, wrong.items()))


def test_scrambled_commands_are_answered_or_refused_with_a_reason(guarded, monkeypatch):
    objections, chance = judge_of(guarded, monkeypatch), random.Random(7)
    pieces = " ".join([EVERYDAY, UNSAFE_DELETES, GUARDED_EDITS, GOING_ROUND, *MULTILINE]).split(" ")
    answered = 0
    for _ in range(1500):
        start = chance.randrange(len(pieces))
        command = " ".join(pieces[start : start + chance.randint(1, 6)] + chance.sample(pieces, chance.randint(0, 2)))
        try:
            answered += isinstance(objections(command), list)
        except PlanlockError as error:
            assert "split it" in str(error)
    assert answered > 700
