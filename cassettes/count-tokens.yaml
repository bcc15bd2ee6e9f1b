ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages/count_tokens
    betas: [token-counting-2024-11-01]
    version: '2026-10-21'
    platform: anthropic
    fields: {model: claude-sonnet-5-6}
  messages: [{role: user, content: Plan the move of the orders table.}]
  response:
    status: 200
    headers: {request-id: req_01ybbTodSNCec3ereA4owCvL}
    body: {input_tokens: 17}
- id: 2
  setup:
    endpoint: /v1/messages
    betas: []
    version: '2026-10-21'
    platform: anthropic
    fields: {max_tokens: 2048, model: claude-sonnet-5-6}
  messages: [{role: user, content: Plan the move of the orders table.}]
  response:
    status: 200
    headers: {request-id: req_01Agcrq4Yqxy8oxxCyCAGs4r}
    body:
      id: msg_01tlsLdvbOtb4ISGtMj1UFAH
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
end: true
