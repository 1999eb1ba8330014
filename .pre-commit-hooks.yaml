- id: planlock
  name: planlock, before a commit
  description: No test is weakened, no lock is broken, no secret is added, and the verify command passes.
  entry: planlock hooks commit-msg
  language: python
  stages: [commit-msg]
  always_run: true
- id: planlock-push
  name: planlock, before a push
  description: The same checks, on all that is pushed.
  entry: planlock hooks pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
