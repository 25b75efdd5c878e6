- name: answers are read as models really give them
  effects:
    - op: tickets.list_tickets
      result:
        - {id: 1, text: The shop is down}
        - {id: 2, text: A typo on the help page}
        - {id: 3, text: Hello}
    - {op: llm, with: {prompt: {contains: shop is down}}, result: Urgent.}
    - {op: llm, with: {prompt: {contains: typo}}, result: not urgent}
    - {op: llm, with: {prompt: {contains: Hello}}, result: It may be urgent, times: 2}
    - {op: tickets.set_priority, with: {id: 1, priority: high}}
  expect:
    output: |
      Escalated: 1
      For a person to read: 3

- name: with no tickets the model is not asked
  effects:
    - {op: tickets.list_tickets, result: []}
  expect:
    output: {contains: "Escalated: none"}
