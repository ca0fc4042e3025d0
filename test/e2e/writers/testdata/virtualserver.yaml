apiVersion: k8s.nginx.org/v1
kind: {{.Kind}}
metadata:
  name: shop
  labels: {team: shop}
spec:
  ingressClassName: {{.NIC.Class}}
  host: {{.Host}}
  upstreams:
  - {name: app, service: shop-stable, port: 80, read-timeout: {{.Timeout}}s}
  {{- if .OwnSplits}}
  - {name: next, service: shop-canary, port: 80}
  {{- end}}
  {{.Kind.RoutesField}}:
  {{- range $path := .Paths}}
  - path: {{$path}}
    {{- if $.OwnSplits}}
    splits: [{weight: 100, action: {pass: app}}, {weight: 0, action: {pass: next}}]
    {{- else}}
    action: {pass: app}
    {{- end}}
    {{- if $.Snippet}}
    location-snippets: add_header X-Revision {{$.Revision}};
    {{- end}}
  {{- end}}
