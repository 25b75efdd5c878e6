- name: a sound certificate alerts nobody
  effects:
    - {op: monitoring.check_ssl_certificate, with: {domain: example.com}, result: {ok: true, expiring_soon: false}}
  expect:
    output: 1 checked, 0 to look at

- name: one alert tells of all that are faulty or expire soon
  inputs: {HOSTS: [a.test, "b.test:8443"]}
  effects:
    - op: monitoring.check_ssl_certificate
      with: {domain: a.test}
      result: {ok: false, error: it expired on 2026-01-15}
    - op: monitoring.check_ssl_certificate
      with: {domain: "b.test:8443"}
      result: {ok: true, expiring_soon: true, expires: "2026-02-01", days_remaining: 9}
    - op: notify
      with:
        agent: ops
        message: |
          a.test: it expired on 2026-01-15
          b.test:8443: its certificate expires on 2026-02-01, in 9 days
  expect:
    output: 2 checked, 2 to look at
