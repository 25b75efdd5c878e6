- name: the first run alerts nobody, even of a URL that is down
  inputs: &both {URLS: ["https://a.test/", "https://b.test/"]}
  effects:
    - {op: http, with: {url: "https://a.test/"}}
    - {op: http, with: {url: "https://b.test/"}, result: {status: 500}, times: 2}
  expect:
    output: 2 checked, 1 down, 0 changed
    state: {DOWN: ["https://b.test/"]}

- name: one alert tells of all changes
  inputs: *both
  state: {URLS: ["https://a.test/", "https://b.test/"], DOWN: ["https://b.test/"]}
  effects:
    - {op: http, with: {url: "https://a.test/"}, error: connection refused, times: 2}
    - {op: http, with: {url: "https://b.test/"}}
    - op: notify
      with:
        agent: ops
        message: |
          https://a.test/ is down
          https://b.test/ is back
  expect:
    state: {DOWN: ["https://a.test/"]}

- name: a blip that the retry gets past is no change
  inputs: {URLS: ["https://a.test/"]}
  state: {URLS: ["https://a.test/"], DOWN: []}
  effects:
    - {op: http, result: {status: 502}}
    - {op: http}
  expect:
    output: 1 checked, 0 down, 0 changed
