ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: [compact-2026-01-12]
    version: '2026-10-21'
    platform: anthropic
    fields:
      max_tokens: 2048
      model: claude-sonnet-5-6
      context_management:
        edits:
        - type: compact_20260112
          trigger: {type: input_tokens, value: 50000}
          pause_after_compaction: false
  messages: [{role: user, content: Plan the move of the orders table.}]
  response:
    status: 200
    headers: {request-id: req_01ybbTodSNCec3ereA4owCvL}
    body:
      id: msg_01r4SsG2ux2pFTH2gr7YvVTG
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content: [{type: text, text: 'Copy it, compare the rows, then switch.'}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 17
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 15
        service_tier: standard
        iterations:
        - type: message
          input_tokens: 17
          cache_creation_input_tokens: 0
          cache_read_input_tokens: 0
          cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
          output_tokens: 15
      context_management: {applied_edits: []}
- id: 2
  setup: {same_as: 1}
  messages:
  - {role: user, content: Plan the move of the orders table.}
  - role: assistant
    content: [{text: 'Copy it, compare the rows, then switch.', type: text}]
  - role: user
    content:
    - &content-2
      type: text
      text: |
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - *content-2
    - type: text
      text: |-
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        Did the copy work?
  response:
    status: 200
    headers: {request-id: req_01k0xL5St8Gm2jlHxaTL6mYM}
    body:
      id: msg_01XY693YrCgWQp650zFSycSn
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: compaction
        content: The user is moving the orders table to a new cluster. The copy is done; no row differs.
      - {type: text, text: 'Yes: every batch matches.'}
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 162
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 10
        service_tier: standard
        iterations:
        - type: compaction
          input_tokens: 77689
          cache_creation_input_tokens: 0
          cache_read_input_tokens: 0
          cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
          output_tokens: 27
        - type: message
          input_tokens: 162
          cache_creation_input_tokens: 0
          cache_read_input_tokens: 0
          cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
          output_tokens: 10
      context_management: {applied_edits: []}
- id: 3
  setup: {same_as: 1}
  messages:
  - {same_as: 2, start: 0, stop: 3}
  - role: assistant
    content:
    - content: The user is moving the orders table to a new cluster. The copy is done; no row differs.
      type: compaction
    - {text: 'Yes: every batch matches.', type: text}
  - {role: user, content: 'What is left?'}
  response:
    status: 200
    headers: {request-id: req_01ASAhiA3oZXnzzIxQ9wKfMQ}
    body:
      id: msg_01q9wfGMJxMWsgFJF4vOOWOW
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content: [{type: text, text: Only the switch.}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 178
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 6
        service_tier: standard
        iterations:
        - type: message
          input_tokens: 178
          cache_creation_input_tokens: 0
          cache_read_input_tokens: 0
          cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
          output_tokens: 6
      context_management: {applied_edits: []}
end: true
