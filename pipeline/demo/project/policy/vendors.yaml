# The demo sends nothing: both vendors' replies come from a recording.
version: 1
vendors:
  author: {api: anthropic, endpoint: "http://localhost", models: [recorded]}
  reviewer: {api: openai, endpoint: "http://localhost", models: [recorded]}
repositories:
  - {repo: "*", allow: [author, reviewer], reason: A made-up project}
