# Require the commit status `planlock` in the branch's protection. It holds the verdict, and follows approvals and comments.
name: planlock
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled]
  pull_request_review:
  issue_comment:

jobs:
  review: # has the model keys, and runs nothing from the change
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    outputs:
      shards: ${{ steps.planlock.outputs.shards }}
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.repository.default_branch }}", fetch-depth: 0, persist-credentials: false }
      - uses: %ACTION%
        id: planlock
        with: { job: review, token: "${{ secrets.PLANLOCK_TOKEN || github.token }}" }
        env:
          %KEYS%
      - uses: actions/upload-artifact@v3-node20 # later versions refuse any server but GitHub's
        if: always()
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review" }

  execute: # runs the change's code, and has no keys
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.shards && needs.review.outputs.shards != '[]' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.pull_request.head.sha }}", fetch-depth: 0, persist-credentials: false }
      - name: Install what the tests need
        run: %INSTALL%
      - uses: actions/download-artifact@v3-node20
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review" }
      - uses: %ACTION%
        with: { job: execute }
      - uses: actions/upload-artifact@v3-node20
        with: { name: planlock-execute, path: "${{ runner.temp }}/planlock-ci/execute" }

  post: # writes to the pull request, and runs nothing from the change
    needs: [review, execute]
    if: >-
      !cancelled() && (
        github.event_name != 'issue_comment' ||
        github.event.issue.pull_request && (
          contains(github.event.comment.body, 'Test-Change') || contains(github.event.comment.body, 'Planlock-')))
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { ref: "${{ github.event.repository.default_branch }}", fetch-depth: 0, persist-credentials: false }
      - uses: actions/download-artifact@v3-node20
        continue-on-error: true # planlock says what is missing
        with: { name: planlock-review, path: "${{ runner.temp }}/planlock-ci/review" }
      - uses: actions/download-artifact@v3-node20
        continue-on-error: true
        with: { name: planlock-execute, path: "${{ runner.temp }}/planlock-ci/execute" }
      - uses: %ACTION%
        with: { job: post, token: "${{ secrets.PLANLOCK_TOKEN || github.token }}" }
