# yaml-language-server: $schema=vendors.schema.json
# Which repository may be sent to which vendor. Nothing is allowed by default, and a deny wins.
# This is planlock's own policy; `planlock init` writes one for your repository. See docs/policy.md.
version: 1
vendors:
  anthropic:
    api: anthropic
    endpoint: https://api.anthropic.com
    key_env: ANTHROPIC_API_KEY
    models: [claude-opus-5-6]
  openai:
    api: openai
    endpoint: https://api.openai.com/v1
    key_env: OPENAI_API_KEY
    models: [gpt-6.2-sol]
never_send: [".env*", "*.pem", "*.key", "secrets/"]
repositories:
  - {repo: local/planlock, allow: [anthropic, openai], reason: planlock's own source}
examples:
  - {repo: local/planlock, vendor: openai, expect: allow}
  - {repo: github.com/example/other, vendor: openai, expect: deny}
