ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: []
    version: '2026-10-21'
    platform: anthropic
    fields:
      max_tokens: 2048
      model: claude-sonnet-5-6
      tools: [{type: memory_20250818, name: memory}]
  messages: [{role: user, content: Remember that the switch is on Friday.}]
  response:
    status: 200
    headers: {request-id: req_01fNjeSnJFKpsDc5lEHFGLJc}
    body:
      id: msg_01Tx7yCyXQv9sT9ugWmMysB2
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: tool_use
        id: toolu_01Y0yrDgXrhEmeLsANq1KM9o
        name: memory
        input: {command: view, path: /memories}
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 1695
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 50
        service_tier: standard
- id: 2
  setup: {same_as: 1}
  messages:
  - {role: user, content: Remember that the switch is on Friday.}
  - role: assistant
    content:
    - id: toolu_01Y0yrDgXrhEmeLsANq1KM9o
      input: {command: view, path: /memories}
      name: memory
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01Y0yrDgXrhEmeLsANq1KM9o
      content: "Here're the files and directories up to 2 levels deep in /memories:\n0\t/memories"
  response:
    status: 200
    headers: {request-id: req_01BEzyO5SFZW5wEUrZWGX7o3}
    body:
      id: msg_01yaypHpA7dcmvHqwMxHvrq4
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: tool_use
        id: toolu_01nV4aOyjxk1X4ieTUb0n4jc
        name: memory
        input:
          command: create
          path: /memories/migration.md
          file_text: |
            The switch is on Friday.
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 1789
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 78
        service_tier: standard
- id: 3
  setup: {same_as: 1}
  messages:
  - {same_as: 2, start: 0, stop: 3}
  - role: assistant
    content:
    - id: toolu_01nV4aOyjxk1X4ieTUb0n4jc
      input:
        command: create
        path: /memories/migration.md
        file_text: |
          The switch is on Friday.
      name: memory
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01nV4aOyjxk1X4ieTUb0n4jc
      content: 'File created successfully at: /memories/migration.md'
  response:
    status: 200
    headers: {request-id: req_01G9gv8LdajMLyo0xxCWK3Cx}
    body:
      id: msg_01w602iVwnughyS7RFzSTRPW
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content: [{type: text, text: I have noted it.}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 1898
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 6
        service_tier: standard
end: true
