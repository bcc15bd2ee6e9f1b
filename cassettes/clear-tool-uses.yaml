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
        - type: clear_tool_uses_20250919
          trigger: {type: tool_uses, value: 2}
          keep: {type: tool_uses, value: 1}
      tools:
      - name: row_count
        description: Count the rows of a table.
        input_schema:
          type: object
          properties: {table: {type: string}}
          required: [table]
  messages:
  - role: user
    content: Count orders, users and items, one at a time.
  response:
    status: 200
    headers: {request-id: req_01uaL3EW13ss2wenKKHjZMmq}
    body:
      id: msg_01JwZZGfL5LEigAed2lraiic
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: tool_use
        id: toolu_01KGffMjRhtrGVwtuv2p7aSs
        name: row_count
        input: {table: orders}
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 373
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 37
        service_tier: standard
      context_management: {applied_edits: []}
- id: 2
  setup: {same_as: 1}
  messages:
  - role: user
    content: Count orders, users and items, one at a time.
  - role: assistant
    content:
    - id: toolu_01KGffMjRhtrGVwtuv2p7aSs
      input: {table: orders}
      name: row_count
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01KGffMjRhtrGVwtuv2p7aSs
      content: |
        orders: 1204 rows
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
  response:
    status: 200
    headers: {request-id: req_01V5KuOELQagaDCRW5qDxFQp}
    body:
      id: msg_01AWET8yvbqFNOZ3yxTVBx1q
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: tool_use
        id: toolu_01gTlQ7HqO86yt3yHhL5zeMB
        name: row_count
        input: {table: users}
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 1112
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 36
        service_tier: standard
      context_management: {applied_edits: []}
- id: 3
  setup: {same_as: 1}
  messages:
  - {same_as: 2, start: 0, stop: 3}
  - role: assistant
    content:
    - id: toolu_01gTlQ7HqO86yt3yHhL5zeMB
      input: {table: users}
      name: row_count
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01gTlQ7HqO86yt3yHhL5zeMB
      content: |
        users: 1204 rows
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
  response:
    status: 200
    headers: {request-id: req_01QylNrqGnAiIH6nzPcPJusa}
    body:
      id: msg_01eVOHJ3ddzuo4LJyX32ZSaB
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: tool_use
        id: toolu_01M95l7VDBeuSKuBN6d29dqZ
        name: row_count
        input: {table: items}
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 1849
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 36
        service_tier: standard
      context_management: {applied_edits: []}
- id: 4
  setup: {same_as: 1}
  messages:
  - {same_as: 3, start: 0, stop: 5}
  - role: assistant
    content:
    - id: toolu_01M95l7VDBeuSKuBN6d29dqZ
      input: {table: items}
      name: row_count
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01M95l7VDBeuSKuBN6d29dqZ
      content: |
        items: 1204 rows
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
        copied one batch of the orders table; the row counts match
  response:
    status: 200
    headers: {request-id: req_01WvsASlVBMkbTuypUtFf5eh}
    body:
      id: msg_01zP7JX44vrU8cqXAn0M7tZt
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content: [{type: text, text: All are counted.}]
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 1225
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 5
        service_tier: standard
      context_management:
        applied_edits:
        - type: clear_tool_uses_20250919
          cleared_tool_uses: 2
          cleared_input_tokens: 1361
end: true
