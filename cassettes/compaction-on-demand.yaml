ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: [compact-2026-09-04]
    version: '2026-10-21'
    platform: anthropic
    fields: {max_tokens: 2048, model: claude-sonnet-5-6}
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
- id: 2
  setup:
    endpoint: /v1/messages
    betas: [compact-2026-09-04]
    version: '2026-10-21'
    platform: anthropic
    fields:
      max_tokens: 2048
      model: claude-sonnet-5-6
      compaction: {type: summarize}
  messages:
  - {role: user, content: Plan the move of the orders table.}
  - role: assistant
    content: [{text: 'Copy it, compare the rows, then switch.', type: text}]
  response:
    status: 200
    headers: {request-id: req_01ZisHwxxF4NYmxv4EdZyjFX}
    body:
      id: msg_01xwpEAj3VUno11hpDEPnxJ7
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: compaction
        content: The user is moving the orders table to a new cluster. The copy is done; no row differs.
        signature: &signature-2 NznRI7/rbMjThLoA5PLSYxfpTFN2ZIrjX+FchwHVpF9POiKSFO8pnVs4p7WEqYo7ERAI8Bz/EQrw5KiD/dUIV8KQt4hmmWYWwRwtlUj8PHSHDmgLVqol4E0qBHNPbwmxpIb/6Wb/PtDa/Ub1G26YKD00OPa5YmoJMM/0/VKRNSSrJ7/6uig8UUxgw2e2iaL5cf+5Ek3u5A27I7S54WaM5wRxCf0Vdq1hzJpm987m02tnqGD/+6BsnKHngltugWEa1Yrj/JUH5xjeOZ1lixeSv8LDAyrMp5WSiy24SOfL4W9vUz+4GFP4U/4242eUjs8G
      stop_reason: compaction
      stop_sequence: null
      usage:
        input_tokens: 0
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 0
        service_tier: standard
        iterations:
        - type: compaction
          input_tokens: 34
          cache_creation_input_tokens: 0
          cache_read_input_tokens: 0
          cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
          output_tokens: 27
- id: 3
  setup: {same_as: 1}
  messages:
  - role: assistant
    content:
    - content: The user is moving the orders table to a new cluster. The copy is done; no row differs.
      type: compaction
      signature: *signature-2
  - {role: user, content: 'What is left?'}
  response:
    status: 200
    headers: {request-id: req_01C9yapPkrQepUVkpdH1Dowb}
    body:
      id: msg_01hwYKyxithrTD1WYOdfY3xN
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content: [{type: text, text: Only the switch.}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 168
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 6
        service_tier: standard
end: true
