- name: a yes publishes the draft
  inputs: {SKU: "007", PRICE: 9.5}
  effects:
    - &draft {op: http, with: {method: POST, json: {sku: "007", price: 9.5}}, result: {json: {id: 41, old_price: 12}}}
    - op: notify
    - {op: confirm, with: {message: "Change 007 from 12 to 9.5?"}, result: {confirmed_by: ada}}
    - {op: http, with: {method: PUT, url: "https://shop.example.com/drafts/41"}}
  expect:
    output: 007 now costs 9.5, as ada confirmed

- name: a no publishes nothing
  inputs: {SKU: "007", PRICE: 9.5}
  effects:
    - *draft
    - op: notify
    - {op: confirm, error: not during the sale}
  expect:
    errors: [ConfirmationDeniedError]

- name: a price must be a number
  inputs: {SKU: "007", PRICE: cheap}
  expect:
    errors: ["`PRICE` takes a number"]
