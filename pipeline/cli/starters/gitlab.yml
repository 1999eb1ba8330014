# Under Settings > CI/CD > Variables, masked and not protected, so that the execute job gets neither:
#   PLANLOCK_TOKEN, a project access token (Reporter, api), with the environment scope planlock/*
#   the model keys, with the environment scope planlock/review
# After an approval, a label or a Test-Change comment, retry only planlock-post (planlock-review first, for a label).
.planlock:
  image: python:3.13
  stage: %STAGE%
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  inherit: { default: [tags] }
  variables: { GIT_DEPTH: "0" }
  before_script:
    - (cd /tmp && python3 -I -m venv planlock-env && planlock-env/bin/pip install --quiet "%PACKAGE%")

planlock-review: # has the model keys, and runs nothing from the change
  extends: .planlock
  needs: []
  environment: { name: planlock/review, action: prepare }
  allow_failure: true # planlock-post gives the verdict
  script: [/tmp/planlock-env/bin/planlock ci review]
  artifacts: { when: always, paths: [planlock-ci/review] } # with the ledger of what was sent to whom

planlock-execute: # runs the change's code, and has no keys. Add `parallel: 4` to spread the mutants
  extends: .planlock
  needs: [planlock-review]
  allow_failure: true
  script:
    - %INSTALL%
    - /tmp/planlock-env/bin/planlock ci execute
  artifacts: { paths: [planlock-ci/execute] }

planlock-post: # writes to the merge request, and runs nothing from the change
  extends: .planlock
  needs: [planlock-execute, planlock-review]
  environment: { name: planlock/post, action: prepare }
  resource_group: planlock-$CI_MERGE_REQUEST_IID
  script: [/tmp/planlock-env/bin/planlock ci post]
  artifacts:
    when: always
    reports: { codequality: planlock-ci/post/gl-code-quality-report.json }
