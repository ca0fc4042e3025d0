routes:
- matches:
  - action:
      pass: app
    conditions:
    - cookie: canary
      value: never
  path: /
  splits:
  - action:
      pass: app
    weight: 80
  - action:
      pass: next
    weight: 20
- path: /search
  splits:
  - action:
      pass: app
    weight: 40
  - action:
      pass: nic-rollouts-3456d83f-f234b2f6-772573e4
    weight: 10
  - action:
      pass: legacy
    weight: 50
- action:
    return:
      body: (?#nic-rollouts {'format':1,'rollout':'web','since':'2026-05-01T12:00:00Z','stable':'web-stable','total':100,'destinations':[{'service':'web-canary','weight':20}],'release':'7d9f8a01','stamp':5,'routes':'7de09e83
        6fa401b8'})
      code: 404
  path: ~^nic-rollouts(?<arg_nr3456d83f09efe6da_0>)(?<arg_nr3456d83f09efe6da_2>)(?#nic_rollouts_3456d83f)
upstreams:
- name: app
  port: 80
  service: web-stable
- name: next
  port: 80
  service: web-canary
- name: legacy
  port: 80
  service: legacy
- name: nic-rollouts-3456d83f-f234b2f6-772573e4
  port: 80
  service: web-canary
