- name: totals are exact, after two failures of the API
  effects:
    - {op: http, with: {url: {contains: north}}, result: {status: 503}, times: 2}
    - op: http
      with: {url: {contains: north}}
      result:
        json: {orders: [{state: paid, amount: 0.1}, {state: paid, amount: 0.2}, {state: open, amount: 99}]}
    - {op: http, with: {url: {contains: south}}, result: {json: {orders: []}}}
    - {op: output, with: {agent: finance}}
  expect:
    output: |
      north: 0.3
      south: 0
      Total: 0.3 in 2 orders; the largest was 0.2

- name: no report goes out with a region missing
  inputs: {REGIONS: [north]}
  effects:
    - {op: http, result: {status: 500}, times: 5}
  expect:
    errors: [answered with 500]
