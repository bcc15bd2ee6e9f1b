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
        Did the copy work?
  response:
    status: 400
    headers: {request-id: req_01aJmljrd7W3lv8URxfEPS8s}
    body:
      type: error
      error:
        type: invalid_request_error
        message: 'prompt is too long: 209995 tokens > 200000 maximum'
      request_id: req_01aJmljrd7W3lv8URxfEPS8s
- id: 2
  setup: {same_as: 1}
  messages:
  - role: user
    content:
    - type: text
      text: |-
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        That is the end of the log. Did the copy work?
  response:
    status: 200
    headers: {request-id: req_01z3EInS24yVgqXDKEpyxi6d}
    body:
      id: msg_01b02ib2huxOIGLiP3t476xn
      type: message
      role: assistant
      model: claude-haiku-4-5-20251001
      content: [{type: text, text: 'Yes: these batches match.'}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 59
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 7
        service_tier: standard
end: true
