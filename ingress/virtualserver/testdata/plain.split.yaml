host: shop.example.com
routes:
- path: /
  policies:
  - name: login
  splits:
  - action:
      pass: app
    weight: 80
  - action:
      pass: nic-rollouts-3456d83f-f234b2f6-772573e4
    weight: 20
- path: /docs/
  splits:
  - action:
      proxy:
        responseHeaders:
          hide:
          - Server
        upstream: app
    weight: 80
  - action:
      proxy:
        responseHeaders:
          hide:
          - Server
        upstream: nic-rollouts-3456d83f-f234b2f6-772573e4
    weight: 20
- action:
    pass: assets
  path: /assets
- action:
    proxy:
      rewritePath: http://shop.example.com/docs/
      upstream: app
  matches:
  - action:
      redirect:
        code: 301
        url: ${scheme}://${host}/docs/
    conditions:
    - value: '!~^/docs[?].'
      variable: $request_uri
  - action:
      proxy:
        rewritePath: https://shop.example.com/docs/
        upstream: app
    conditions:
    - value: https
      variable: $scheme
  path: ~^/docs$(?#nic_rollouts_3456d83f)
- action:
    return:
      body: (?#nic-rollouts {'format':1,'rollout':'web','since':'2026-05-01T12:00:00Z','stable':'web-stable','total':100,'destinations':[{'service':'web-canary','weight':20}],'release':'7d9f8a01','stamp':5,'routes':'7de09e83
        090f447f'})
      code: 404
  path: ~^nic-rollouts(?<arg_nr3456d83f09efe6da_0>)(?<arg_nr3456d83f09efe6da_2>)(?#nic_rollouts_3456d83f)
tls:
  secret: shop
upstreams:
- keepalive: 8
  name: app
  port: 80
  service: web-stable
- name: assets
  port: 80
  service: assets
- keepalive: 8
  name: nic-rollouts-3456d83f-f234b2f6-772573e4
  port: 80
  service: web-canary
