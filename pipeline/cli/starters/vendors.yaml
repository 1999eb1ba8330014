# Which repository may be sent to which vendor. Nothing is allowed by default, and a deny wins.
# Once this file is on the default branch, that version decides. After an edit, run `planlock policy check`.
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
  # With a subscription and no key, allow these instead. They use your own login.
  # claude: {api: claude-code, models: [claude-opus-5-6]}
  # codex: {api: codex, models: [gpt-6.2-sol]}

# No model sees these, at any depth and in any letter case.
never_send: [".env*", "*.pem", "*.key", "*.p12", "id_rsa*", ".netrc", ".pypirc", "secrets/"]

repositories:
  - repo: $repository
    allow: [$allowed] # a run needs two makers, such as [anthropic, openai]
    reason: "" # who approved it, and where that is written down
