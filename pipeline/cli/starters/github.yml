# Require the commit status `planlock` in the branch's rules. It holds the verdict, and follows approvals and comments.
name: planlock
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, labeled]
  pull_request_review:
    types: [submitted, dismissed]
  issue_comment:
  merge_group:
permissions: {}
# One at a time, and never cancelled, so that no review is paid for twice.
concurrency: planlock-${{ github.event.pull_request.number || github.run_id }}

jobs:
  review: # has the model keys, and runs nothing from the change
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: { contents: read, issues: read, pull-requests: read }
    outputs:
      shards: ${{ steps.planlock.outputs.shards }}
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.repository.default_branch }}", fetch-depth: 0, persist-credentials: false }
      - uses: %ACTION%
        id: planlock
        with: { job: review }
        env:
          %KEYS%
      - uses: actions/upload-artifact@v7 # with the ledger of what was sent to whom
        if: always()
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review", overwrite: true }

  execute: # runs the change's code, and has no keys
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.shards && needs.review.outputs.shards != '[]' }}
    runs-on: ubuntu-latest
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.review.outputs.shards || '["1/1"]') }}
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.pull_request.head.sha }}", fetch-depth: 0, persist-credentials: false }
      - name: Install what the tests need
        run: %INSTALL%
      - uses: actions/download-artifact@v8
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review" }
      - uses: %ACTION%
        with: { job: execute, shard: "${{ matrix.shard }}" }
      - uses: actions/upload-artifact@v7
        with:
          name: planlock-execute-${{ strategy.job-index }}
          path: ${{ runner.temp }}/planlock-ci/execute
          overwrite: true

  post: # can write to the pull request, and runs nothing from the change. planlock-forks.yml does this for forks
    needs: [review, execute]
    if: >-
      !cancelled() && (
        github.event_name == 'merge_group' ||
        github.event.pull_request.head.repo.full_name == github.repository ||
        github.event.issue.pull_request && github.event.issue.state == 'open' && (
          contains(github.event.comment.body, 'Test-Change') || contains(github.event.comment.body, 'Planlock-') ||
          contains(toJSON(github.event.changes), 'Test-Change') || contains(toJSON(github.event.changes), 'Planlock-')))
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    concurrency: planlock-comment-${{ github.event.issue.number || github.run_id }}
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.repository.default_branch }}", fetch-depth: 0, persist-credentials: false }
      - uses: actions/download-artifact@v8
        with: { pattern: planlock-review, merge-multiple: true, path: "${{ runner.temp }}/planlock-ci/review" }
      - uses: actions/download-artifact@v8
        with: { pattern: planlock-execute-*, merge-multiple: true, path: "${{ runner.temp }}/planlock-ci/execute" }
      - uses: %ACTION%
        with: { job: post }
