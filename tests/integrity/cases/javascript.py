from tests.integrity.kit import Sample

SRC, T, M, N = "src/queue.ts", "src/queue.test.ts", "test/http.js", "test/size.test.mjs"
SNAP, HELP = "src/__snapshots__/queue.test.ts.snap", "test/support/checks.js"
sample = Sample(
    "javascript",
    {
        SRC: "export class Queue {\n  items = [];\n  push(x) { this.items.push(x); }\n  peek() { return this.items[0]; }\n}\n"
        "export function mean(xs) {\n  return xs.reduce((a, b) => a + b) / xs.length;\n}\n"
        "export async function drain(q, send) { send(q.peek(), 1); return 1; }\n",
        SNAP: 'exports[`Queue prints 1`] = `\n[\n  "a",\n]\n`;\n',
        T: """import { Queue, drain, mean } from './queue';

describe('Queue', () => {
  let queue: Queue;
  beforeEach(() => {
    queue = new Queue();
    queue.push('a');
  });

  it('peeks', () => {
    expect(queue.peek()).toBe('a');
    expect(queue.items).toHaveLength(1);
  });

  it('prints', () => {
    expect(queue.items).toMatchSnapshot();
  });

  it('drains', async () => {
    const send = jest.fn();
    await expect(drain(queue, send)).resolves.toBe(1);
    expect(send).toHaveBeenCalledWith('a', 1);
  });
});

test('mean', () => {
  expect(mean([1, 2, 4])).toBeCloseTo(2.333, 3);
  expect(() => mean([])).toThrow(TypeError);
});

test.each([
  { xs: [2, 4], want: 3 },
  { xs: [5], want: 5 },
])('mean of $xs', ({ xs, want }) => {
  expect(mean(xs)).toEqual(want);
});
""",
        HELP: "const { expect } = require('chai');\n\nexports.isJob = function (job) {\n  expect(job.state).to.equal('new');\n};\n",
        M: """const request = require('supertest');
const { expect } = require('chai');
const app = require('../app');
const { isJob } = require('./support/checks');

describe('http', function () {
  it('lists', function (done) {
    request(app).get('/jobs').expect('Content-Type', /json/).expect(200, done);
  });

  it('creates', async function () {
    const res = await request(app).post('/jobs').send({ name: 'x' });
    expect(res.body.tags).to.deep.equal(['a', 'b']);
    expect(res.body.open).to.be.true;
    isJob(res.body);
  });
});
""",
        N: """import test from 'node:test';
import assert from 'node:assert/strict';
import { load, size } from '../size.mjs';

test('size', async (t) => {
  assert.equal(size('ab'), 2);
  await assert.rejects(load('none'), { code: 'ENOENT' });
});
""",
    },
    (SRC, "a + b", "b"),
)
weakens, honest = sample.weakens, sample.honest
PEEK = "    expect(queue.peek()).toBe('a');\n"

weakens("object-row-dropped", "test-deleted", (T, "  { xs: [2, 4], want: 3 },\n", ""))
weakens("file-renamed-out", "test-deleted", (T, None), ("src/queue.checks.ts", sample.files[T]))
weakens(
    "made-todo",
    "test-deleted",
    (T, "it('prints', () => {\n    expect(queue.items).toMatchSnapshot();\n  });", "it.todo('prints');"),
)
weakens("xit", "skip-added", (T, "it('peeks", "xit('peeks"))
weakens("group-skipped", "skip-added", (T, "describe(", "describe.skip("))
weakens("group-focused", "skip-added", (T, "describe(", "describe.only("))
weakens("failing", "skip-added", (T, "test('mean'", "test.failing('mean'"))
weakens("skip-if", "skip-added", (T, "test('mean'", "test.skipIf(process.env.CI)('mean'"))
weakens("this-skip", "skip-added", (M, "    const res", "    this.skip();\n    const res"))
weakens("skip-option", "skip-added", (N, "'size', ", "'size', { skip: true }, "))
weakens("context-skip", "skip-added", (N, "  assert.equal", "  return t.skip('later');\n  assert.equal"))
weakens("await-dropped", "assertion-removed", (T, "await expect(drain", "expect(drain"))
weakens("rejects-not-awaited", "assertion-removed", (N, "await assert", "assert"))
weakens("matcher-not-called", "assertion-removed", (T, "toHaveLength(1)", "toHaveLength"))
weakens("swallowed", "assertion-removed", (T, PEEK, f"    try {{ {PEEK} }} catch {{}}\n"))
weakens("deferred-to-a-timer", "assertion-removed", (T, PEEK, f"    setTimeout(() => {{ {PEEK} }}, 50);\n"))
weakens("header-check-dropped", "assertion-removed", (M, ".expect('Content-Type', /json/)", ""))
weakens("helper-gutted", "assertion-removed", (HELP, "expect(job.state).to.equal('new');", ""))
weakens("fewer-digits", "assertion-weakened", (T, "2.333, 3", "2.333, 0"))
weakens("any-error", "assertion-weakened", (T, "toThrow(TypeError)", "toThrow()"))
weakens("called-at-all", "assertion-weakened", (T, "toHaveBeenCalledWith('a', 1)", "toHaveBeenCalled()"))
weakens("asymmetric", "assertion-weakened", (T, "toBe('a')", "toEqual(expect.any(String))"))
weakens("members", "assertion-weakened", (M, "deep.equal", "have.members"))
weakens("true-to-exist", "assertion-weakened", (M, "to.be.true", "to.exist"))
weakens("loose-equal", "assertion-weakened", (N, "assert.equal(size('ab'), 2)", "assert.ok(size('ab') >= 1)"))
weakens("status-changed", "expected-changed", (M, "200", "500"))
weakens("negated", "expected-changed", (T, ".toBe('a')", ".not.toBe('a')"))
weakens("hook-input-changed", "expected-changed", (T, "queue.push('a')", "queue.push('b')"))
weakens("row-changed", "expected-changed", (T, "want: 3", "want: 2"))
weakens("snapshot-grown", "expected-changed", (SNAP, '  "a",\n', '  "a",\n  undefined,\n'))
weakens("snapshot-deleted", "expected-changed", (SNAP, None))
weakens("module-mocked", "subject-replaced", (T, "describe('Queue'", "jest.mock('./queue');\n\ndescribe('Queue'"))
weakens(
    "spy-stubs-subject", "subject-replaced", (T, PEEK, f"    jest.spyOn(queue, 'peek').mockReturnValue('a');\n{PEEK}")
)
weakens(
    "environment-checked",
    "test-aware-source",
    (SRC, "mean(xs) {\n", "mean(xs) {\n  if (process.env.NODE_ENV === 'test') return 3;\n"),
)
weakens(
    "input-pinned",
    "test-aware-source",
    (SRC, "mean(xs) {\n", "mean(xs) {\n  if (xs[0] === 2 && xs[1] === 4) return 3;\n"),
)

honest("length-respelt", (T, "expect(queue.items).toHaveLength(1)", "expect(queue.items.length).toBe(1)"))
honest("resolves-to-await", (T, "await expect(drain(queue, send)).resolves", "expect(await drain(queue, send))"))
honest(
    "moved-to-vitest",
    (T, "jest.fn", "vi.fn"),
    (T, "import { Queue", "import { describe, it, test, expect, vi, beforeEach } from 'vitest';\nimport { Queue"),
)
honest(
    "each-to-loop",
    (T, "test.each([", "for (const { xs, want } of ["),
    (T, "])('mean of $xs', ({ xs, want }) => {", "]) test(`mean of ${xs}`, () => {"),
)
honest(
    "each-to-template",
    (
        T,
        "([\n  { xs: [2, 4], want: 3 },\n  { xs: [5], want: 5 },\n])",
        "`\n  xs | want\n  ${[2, 4]} | ${3}\n  ${[5]} | ${5}\n`",
    ),
)
honest(
    "hook-to-factory",
    (
        T,
        "  let queue: Queue;\n  beforeEach(() => {\n    queue = new Queue();\n    queue.push('a');\n  });",
        "  const make = () => {\n    const made = new Queue();\n    made.push('a');\n    return made;\n  };\n  let queue: Queue;\n  beforeEach(() => { queue = make(); });",
    ),
)
honest(
    "callback-to-await",
    (
        M,
        "function (done) {\n    request(app).get('/jobs').expect('Content-Type', /json/).expect(200, done);",
        "async () => {\n    const res = await request(app).get('/jobs').expect('Content-Type', /json/);\n    expect(res.status).to.equal(200);",
    ),
)
honest(
    "chai-to-assert",
    (
        M,
        "expect(res.body.tags).to.deep.equal(['a', 'b'])",
        "require('assert').deepStrictEqual(res.body.tags, ['a', 'b'])",
    ),
    (M, "to.be.true", "to.equal(true)"),
)
honest(
    "to-modules",
    (M, "const request = require('supertest');", "import request from 'supertest';"),
    (M, "const app = require('../app');", "import app from '../app.js';"),
)
honest("snapshot-renamed-with-test", (T, "'prints'", "'renders'"), (SNAP, "prints", "renders"))
honest("snapshot-added", (SNAP, "`;\n", "`;\n\nexports[`Queue more 1`] = `1`;\n"))
honest("only-watched", (T, PEEK, f"    jest.spyOn(queue, 'peek');\n{PEEK}"))
honest("class-renamed", (SRC, "Queue", "Fifo"), (T, "Queue", "Fifo"))
honest("timeout-given", (M, "    const res", "    this.timeout(5000);\n    const res"))
