# A fork's own workflow has no keys and cannot comment. This one has both, so it never runs the fork's code.
name: planlock for forks
on:
  workflow_run:
    workflows: [planlock]
    types: [completed]
permissions: {}

jobs:
  review:
    if: github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions: { contents: read, issues: read, pull-requests: read }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: %ACTION%
        with: { job: review }
        env:
          %KEYS%
      - uses: actions/upload-artifact@v7
        if: always()
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review", overwrite: true }

  post:
    needs: review
    if: ${{ !cancelled() && needs.review.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, pull-requests: write, statuses: write }
    concurrency: planlock-post-${{ github.event.workflow_run.head_sha }}
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/download-artifact@v8
        with: { pattern: planlock-review, merge-multiple: true, path: "${{ runner.temp }}/planlock-ci/review" }
      - uses: actions/download-artifact@v8 # only the fork's test results, which are shown as self-reported
        with:
          pattern: planlock-execute-*
          merge-multiple: true
          path: ${{ runner.temp }}/planlock-ci/execute
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: %ACTION%
        with: { job: post }
