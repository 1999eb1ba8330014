name: planlock
description: Check a pull request for weakened tests, broken locks, weak tests and secrets, and comment on it.
inputs:
  job:
    description: review, execute or post. Leave it empty to do all three in one job.
    default: ""
  shard:
    description: For execute, the share of the mutants to judge, such as 2/4.
    default: 1/1
  python:
    description: The project's interpreter. By default, its virtual environment's.
    default: ""
  report-only:
    description: Say what would block, and block nothing.
    default: "false"
  token:
    description: For the forge's API. The execute job never gets it.
    default: ${{ github.token }}
outputs:
  verdict:
    description: passed, blocked, incomplete or refused.
    value: ${{ steps.check.outputs.verdict }}
  shards:
    description: From review, a JSON list of the execute jobs to start. It is empty if earlier results stand.
    value: ${{ steps.check.outputs.shards }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.check.outputs.sarif }}
runs:
  using: composite
  steps:
    - name: Install planlock
      shell: bash
      working-directory: ${{ runner.temp }} # no file of the checkout may steer the installer
      run: |
        python3 -I -m venv planlock-env
        planlock-env/bin/pip install --quiet uv
        planlock-env/bin/uv pip install --quiet --compile-bytecode --python planlock-env "$GITHUB_ACTION_PATH"
    - name: Check the pull request
      id: check
      shell: bash
      env:
        JOB: ${{ inputs.job }}
        SHARD: ${{ inputs.shard }}
        PROJECT_PYTHON: ${{ inputs.python }}
        REPORT_ONLY: ${{ inputs.report-only == 'true' && 'yes' || '' }}
        PLANLOCK_TOKEN: ${{ inputs.job != 'execute' && inputs.token || '' }}
      # Once the commit status holds the verdict, the job must not: an approval can change a status, but not a job.
      run: |
        "$RUNNER_TEMP/planlock-env/bin/planlock" ci ${JOB:+"$JOB"} --shard "$SHARD" \
          ${PROJECT_PYTHON:+--python "$PROJECT_PYTHON"} ${REPORT_ONLY:+--report-only} ||
          { [ "$JOB" = post ] && grep -qx status=true "$GITHUB_OUTPUT"; }
