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
      thinking: {type: adaptive, display: summarized}
      tools:
      - name: row_count
        description: Count the rows of a table.
        input_schema:
          type: object
          properties: {table: {type: string}}
          required: [table]
  messages:
  - role: user
    content: 'Think it through: how many batches of 37 does orders need?'
  response:
    status: 200
    headers: {request-id: req_013MzyAe5mWF6nSZ4gVuFRnD}
    body:
      id: msg_01XM2gc0ZPwJrSd3yiy5ZB2k
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: thinking
        thinking: I need the count first.
        signature: &signature-1 /qKsT46I4fwcXWB0oqjYA3HBHsJCAKA6CCOOfD3dXCe1Y/Y1Ckl15oVNahA7s7k5cZoWWqYa0PK2y2s8s/pyN3s/IqIsJvVC77QB5c/JrRH5etUZnpTnG5hOvYlzySyzUjypry4COtwN7s3ZArEUK2By/DInHWC/tqZExpVii55DCXVbJUYcYACHRTSoybPv01kMxyqTZ2FaAH7I5LeZtOpSZ8HpNFtITWuErAIsK4EYJHEgzU2ipb1Pn108vQrEqm7b/lCx9y59zfqbuncs+1tqA1RXfbpi+uvx0ZOUIAa/N+AKGpzq6haXGJfQ0UUM
      - type: tool_use
        id: toolu_01wqd91igRJKPZ5AdmtA2vUz
        name: row_count
        input: {table: orders}
      stop_reason: tool_use
      stop_sequence: null
      usage:
        input_tokens: 378
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 43
        service_tier: standard
- id: 2
  setup: {same_as: 1}
  messages:
  - {same_as: 1, start: 0, stop: 1}
  - role: assistant
    content:
    - signature: *signature-1
      thinking: I need the count first.
      type: thinking
    - id: toolu_01wqd91igRJKPZ5AdmtA2vUz
      input: {table: orders}
      name: row_count
      type: tool_use
  - role: user
    content:
    - type: tool_result
      tool_use_id: toolu_01wqd91igRJKPZ5AdmtA2vUz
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
    headers: {request-id: req_01c1PFkrI7RDK9MQGejdSXUy}
    body:
      id: msg_01EUQFQi26AM97SnhU93tKxa
      type: message
      role: assistant
      model: claude-sonnet-5-6
      content:
      - type: thinking
        thinking: '1204 divided by 37 is just over 32.'
        signature: dDdsQFhOktFS2zHOtGz2ZHO1YcD6xc8jzvV8gWUinBUDi2krHrh/RPaHRBAX11PPLRq0RRYHC81fyPSoRFpamPPNhrT32QFnFcjGxh4iXLZokeiqUfIbaqDC+rq2kQpuItDOcjtq4WaTL+UhHPkpZFtAYOVQEbngs1wn0OyRzTh0uyGE3Ow5BPdpiH6d+7cHrXTuC14UN6DD14pTDqP2cyl4JwLFHXy7fZ4nQz2ynDbzZr2vVN4IrJhN0ceghANuwhW8LvXlahSILTq+TTYJFMsFaXMblZ2ACMGQ5+Juz/sE7k1a5a5xpPENhdz7Iktc
      - {type: text, text: It needs 33 batches.}
      stop_reason: end_turn
      stop_sequence: null
      usage:
        input_tokens: 1123
        cache_creation_input_tokens: 0
        cache_read_input_tokens: 0
        cache_creation: {ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0}
        output_tokens: 24
        service_tier: standard
end: true
