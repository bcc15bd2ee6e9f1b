ctxguard_cassette: 1
source: the ctxguard fake, not the real API
interactions:
- id: 1
  setup:
    endpoint: /v1/messages
    betas: [context-management-2025-06-27]
    version: '2026-10-21'
    platform: anthropic
    fields:
      max_tokens: 2048
      model: claude-sonnet-5-6
      context_management:
        edits:
        - type: clear_thinking_20251015
          keep: {type: thinking_turns, value: 1}
      thinking: {type: adaptive, display: summarized}
  messages:
  - role: user
    content: 'Think it through: how many batches of 37 do 1204 rows need?'
  response:
    status: 200
    headers: {request-id: req_01WHBjijHGM3xNXUwUIObqjg}
    body:
      id: msg_01vZP9dDyZ2wCzI2Dg2Nrruc
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: thinking
        thinking: '1204 divided by 37 leaves 20, so I round up.'
        signature: &signature-1 pOseZyIeUfn0FIG6n2naepfiUuqfVUkvZ57bAeJL0d4k4j5pob0+1RERNYeBchXUP+s5XNtKekpfQ+SPjBLTI/gFCS9qKy8cdUeLfWb+0alSexO5s/p9d46yXQVEk8MP1Q4+do6QblKji8WfWU03bwz23Qu+vyN2hVyhPkU1DmJb0zSdH0KRFp3+6Xx0+PuuzZXQHOZo1ifTKF+mERBZWBawvalWIix3gIE2+la2YsQVY61E9EdtfqPy1OWUs01tD0I2x9KVGo6Bcrsjs3hu/wzN28l2vsWwRwBxHWQVpk1i/eactQ7WfMHObMO6aBkb
      - {type: text, text: '33 batches.'}
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 29
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 26
        service_tier: standard
      context_management: {applied_edits: []}
- id: 2
  setup: {same_as: 1}
  messages:
  - {same_as: 1, start: 0, stop: 1}
  - role: assistant
    content:
    - signature: *signature-1
      thinking: '1204 divided by 37 leaves 20, so I round up.'
      type: thinking
    - {text: '33 batches.', type: text}
  - role: user
    content: 'Think it through: how many batches of 37 do 5327 rows need?'
  response:
    status: 200
    headers: {request-id: req_01gEtUqG4HIQXOVSw8oVV71N}
    body:
      id: msg_01bxliLSfzSMxUP8qikJXuGY
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: thinking
        thinking: '5327 divided by 37 leaves 36, so I round up.'
        signature: &signature-2 i3YRQWWTW36K4ozgVk4/z8a3Vd1RrCb8FkRm5Ucvg9J0fajXrLmA3L6+PqxxLRwgA5SLUGPbIeR3JzXQkktmyJZxjzmsYqN7Tax0n0o5vRLyXxr/YzefAzNRalKcJSVn0JSvEIcWRL0LDsggLJKIXY5OQaiC3dKnvly+KyIQuYkcdlC7agFkZokcOScwOwZIhyDHGPSrQd+Z52AjBUmCeeaB+4e8gdjgen8NrFav2i6YVGyk51QtacqOfIoRMSrfKjWttVeQSKxgyy3dPYIpEpp7wdN+VsDkmASzBP0ZoA8jEikGtmHKIuSrnj7lf1XD
      - {type: text, text: '144 batches.'}
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 82
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 27
        service_tier: standard
      context_management: {applied_edits: []}
- id: 3
  setup: {same_as: 1}
  messages:
  - {same_as: 2, start: 0, stop: 3}
  - role: assistant
    content:
    - signature: *signature-2
      thinking: '5327 divided by 37 leaves 36, so I round up.'
      type: thinking
    - {text: '144 batches.', type: text}
  - role: user
    content: 'Think it through: how many batches of 37 do 9871 rows need?'
  response:
    status: 200
    headers: {request-id: req_0157lMnBOYQ1uIkWcuElwAmM}
    body:
      id: msg_01Vw7atkjSdzxryRaxnKg5Gr
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: thinking
        thinking: '9871 divided by 37 leaves 29, so I round up.'
        signature: KdVmtoHPSec8G2g6gKcxXoUz0GuV24vPpILi9URDLERFFDYkirvQMgDt91hfnjwyXFEtO++UaGJEAUuvYYS4dDjHCBhPGjZYhI6NEKL1KP1IbXte7A1x+kMg7gbr5s9wR91Ng0w4YcaV3KeJ4KiU09n+9M32PMUp9b7ihg5/AUKzLY/mJQ9FNTnXyphgiOJR1h5l8HsdUVoSDTGOylE68TiExYNoCr3/3z27DUPc/EhXHNSJq3uGVeMuV6v3sAM3ON+mpPSJXOBqxP6jtVc7OS+un1EgQkSh6jmbZ5LqNlc8Opnutdz743cm0FFqiHZc
      - {type: text, text: '267 batches.'}
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 116
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 27
        service_tier: standard
      context_management:
        applied_edits:
        - type: clear_thinking_20251015
          cleared_thinking_turns: 1
          cleared_input_tokens: 20
end: true
