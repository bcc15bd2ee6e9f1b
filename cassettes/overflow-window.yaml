ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: []
    version: '2026-10-21'
    platform: anthropic
    fields: {max_tokens: 2048, model: claude-haiku-4-5}
  messages:
  - role: user
    content:
    - &content-1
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
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
    - *content-1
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
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        Write a long report on this log.
  response:
    status: 200
    headers: {request-id: req_01fQJyyfsYYDuGuk7kVq6zkd}
    body:
      id: msg_01RCKPvNhuBSPDyuWg2NSFwe
      type: message
      role: assistant
      model: claude-haiku-4-5-20251001
      content:
      - type: text
        text: Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders table was copied and compared. Every batch of the orders t
      stop_reason: model_context_window_exceeded
      stop_sequence: null
      usage:
        input_tokens: 199895
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 105
        service_tier: standard
end: true
