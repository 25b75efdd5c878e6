- name: a push to main is filed and announced
  event:
    type: push
    payload: &push
      ref: refs/heads/main
      after: 9fceb02
      pusher: {name: ada}
      repository: {full_name: acme/shop}
      commits: [{message: Fix the cart}, {message: Add a test}]
  effects:
    - op: file_write
      with:
        path: /srv/pushes/9fceb02.txt
        content: |
          ada pushed 2 to acme/shop
          Fix the cart
          Add a test
    - {op: notify, with: {message: ada pushed 2 to acme/shop}}

- name: a push to a branch is only filed
  event:
    type: push
    payload: {<<: *push, ref: refs/heads/draft}
  effects:
    - op: file_write

- name: other events are passed over
  event: {type: star, payload: {}}
  expect:
    effects: []
