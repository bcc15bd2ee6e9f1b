- id: ctxguard
  name: ctxguard
  description: Check cassettes and traffic logs of the Messages API for context-management bugs.
  entry: ctxguard check --skip-unrelated
  language: python
  files: '(?i)\.(jsonl?|ndjson|har|ya?ml|toml)(\.gz)?$'
