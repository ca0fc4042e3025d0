subroutes:
- matches:
  - action:
      pass: preview
    conditions:
    - header: X-Canary
      value: always
  - action:
      pass: app
    conditions:
    - header: X-Canary
      value: never
  - action:
      proxy:
        rewritePath: /v2
        upstream: nic-rollouts-3456d83f-f234b2f6-772573e4
    conditions:
    - argument: v
      value: "2"
    - cookie: srv_772573
      value: ~.
    - argument: nic_rollouts_3456d83f
      value: '!~(?!)'
  - action:
      proxy:
        rewritePath: /v2
        upstream: app
    conditions:
    - argument: v
      value: "2"
    - cookie: srv
      value: ~.
    - argument: nic_rollouts_3456d83f
      value: '!~(?!)'
  - conditions:
    - argument: v
      value: "2"
    splits:
    - action:
        proxy:
          rewritePath: /v2
          upstream: app
      weight: 80
    - action:
        proxy:
          rewritePath: /v2
          upstream: nic-rollouts-3456d83f-f234b2f6-772573e4
      weight: 20
  - action:
      pass: nic-rollouts-3456d83f-f234b2f6-772573e4
    conditions:
    - cookie: srv_772573
      value: ~.
    - argument: nic_rollouts_3456d83f
      value: '!~(?!)'
  - action:
      pass: app
    conditions:
    - cookie: srv
      value: ~.
    - argument: nic_rollouts_3456d83f
      value: '!~(?!)'
  - action:
      return:
        body: not found
        code: 404
    conditions:
    - argument: nic_rollouts_3456d83f
      value: ~(?!)(?<arg_nr3456d83f09efe6da_0>)(?<arg_nr3456d83f09efe6da_2>)(?#nic-rollouts
        {'format':1,'rollout':'web','since':'2026-05-01T12:00:00Z','stable':'web-stable','total':100,'destinations':[{'service':'web-canary','weight':20}],'release':'7d9f8a01','stamp':5,'routes':'ead0a428'})
  path: /api
  splits:
  - action:
      pass: app
    weight: 80
  - action:
      pass: nic-rollouts-3456d83f-f234b2f6-772573e4
    weight: 20
upstreams:
- name: app
  port: 80
  service: shop/web-stable
  sessionCookie:
    enable: true
    name: srv
    path: /
- name: preview
  port: 80
  service: web-canary
- name: nic-rollouts-3456d83f-f234b2f6-772573e4
  port: 80
  service: web-canary
  sessionCookie:
    enable: true
    name: srv_772573
    path: /
