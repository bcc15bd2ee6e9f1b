# Every part of format version 1. Users have files like this one: never change it.
ctxguard_cassette: 1
source: api.anthropic.com
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: [compact-2026-01-12]
    version: '2023-06-01'
    platform: anthropic
    fields: {model: claude-sonnet-5-6, max_tokens: 64, stream: true}
  messages: [{role: user, content: 'One?'}]
  response:
    status: 200
    headers: {request-id: req_1}
    events:
    - type: message_start
      message:
        id: msg_1
        type: message
        role: assistant
        model: claude-sonnet-5-6
        content: []
        stop_reason: null
        stop_sequence: null
        usage: {input_tokens: 9, output_tokens: 1}
    - type: content_block_start
      index: 0
      content_block: {type: text, text: ''}
    - type: content_block_delta
      index: 0
      delta:
        type: text_delta
        text: &text-1 A reply that is long enough to be written once.
      pieces: '1 6'
    - {type: ping}
    - type: content_block_delta
      index: 0
      delta: {type: text_delta, text: null}
      pieces: '40'
    - {type: content_block_stop, index: 0}
    - type: message_delta
      delta: {stop_reason: end_turn, stop_sequence: null}
      usage: {output_tokens: 3}
    - verbatim: {type: message_stop, pieces: 0}
- id: 2
  setup: {same_as: 1}
  messages:
  - {same_as: 1, start: 0, stop: 1}
  - role: assistant
    content:
    - type: text
      text: *text-1
  - {role: user, content: 'Two?'}
  response:
    status: 429
    headers: {retry-after: '30'}
    body:
      type: error
      error: {type: rate_limit_error, message: Slow down.}
- id: 3
  setup:
    endpoint: /v1/messages/count_tokens
    betas: []
    platform: bedrock
    fields: {model: claude-sonnet-5-6, max_tokens: 64}
  extra: {thread: {type: create}}
  messages:
  - {same_as: 2, start: 1, stop: 3}
  - verbatim: {same_as: me}
  response:
    status: 200
    body: {input_tokens: 7}
- id: 4
  setup:
    endpoint: /v1/messages
    platform: anthropic
    fields: {}
  response: {cut: true}
end: true
