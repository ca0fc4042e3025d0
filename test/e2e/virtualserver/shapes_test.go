package virtualserver_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/backend"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

func TestActionsPoliciesAndErrorPages(t *testing.T) {
	begin(t)
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: plugin,
		Manifests: `---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: login}, spec: {basicAuth: {secret: htpasswd, realm: shop}}}
---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: office}, spec: {accessControl: {allow: [192.0.2.0/24]}}}
---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: cors}, spec: {cors: {allowOrigin: ["https://example.org"], allowMethods: [GET, PUT]}}}
` + server(`
  tls: {secret: tls}
  upstreams:
  - {name: app, service: shop-stable, port: 80, keepalive: 4, lb-method: round_robin, read-timeout: 5s}
  - {name: other, service: other, port: 80}
  routes:
  - {path: /, action: {pass: other}}
  - {path: /pass, action: {pass: app}, policies: [{name: cors}]}
  - {path: =/exact, action: {pass: app}}
  - {path: '~* ^/regex/\w+', action: {pass: app}}
  - path: /proxy
    action:
      proxy:
        upstream: app
        requestHeaders: {set: [{name: X-Asked, value: '${request_uri}'}, {name: Host, value: inner.example.com}]}
        responseHeaders: {hide: [X-Port], add: [{name: X-Shop, value: open, always: true}]}
  - {path: /login, action: {pass: app}, policies: [{name: login}]}
  - path: /office
    action: {pass: app}
    policies: [{name: office}]
    errorPages: [{codes: [403], return: {code: 451, body: not from here}}]
  - {path: '~ ^/do..$', action: {pass: app}}
  - {path: =/docs/, action: {pass: app}}
  - {path: /docs/, action: {pass: app}}`),
		Split: routes{
			{Path: "/pass"}, {Path: "/exact", Exact: true}, {Path: "/REGEX/a"}, {Path: "/proxy"}, {Path: "/docs/"},
			{Path: "/login", Header: differential.Credentials()},
			{Path: "/login", Status: http.StatusUnauthorized, Exact: true},
			{Path: "/office", Status: http.StatusUnavailableForLegalReasons, Exact: true},
		},
		Siblings: routes{{Path: "/exact/not"}},
		At: func(t *testing.T, s *stage, weight int32) {
			t.Helper()
			assertRedirect(t, s, route{Path: "/docs"}, http.StatusMovedPermanently, "/docs/")
			withQuery := http.StatusFound
			if weight == differential.None {
				withQuery = http.StatusMovedPermanently
			}
			assertRedirect(t, s, route{Path: "/docs?a=%2F%20b&c"}, withQuery, "/docs/?a=%2F%20b&c")
			assertRedirect(t, s, route{Path: "/docs?a", TLS: true}, withQuery, "/docs/?a")
		},
	})
}

func assertRedirect(t *testing.T, s *stage, from route, status int, to string) {
	t.Helper()
	scheme := "http://"
	if from.TLS {
		scheme = "https://"
	}
	answer := ask(t, s.Aim(from))
	assert.Equal(t, status, answer.Status)
	assert.Equal(t, scheme+s.Host+to, answer.Header.Get("Location"))
}

func TestTLSClientCertificatesAndGRPC(t *testing.T) {
	begin(t)
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: plugin,
		Manifests: `---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: clients}, spec: {ingressMTLS: {clientCertSecret: ca}}}
` + server(`
  tls: {secret: tls, redirect: {enable: true}}
  policies: [{name: clients}]
  upstreams:
  - {name: app, service: shop-stable, port: 443, tls: {enable: true}}
  - {name: rpc, service: shop-stable, port: 80, type: grpc}
  routes:
  - path: /
    action: {proxy: {upstream: app, requestHeaders: {set: [{name: X-Client, value: '${ssl_client_s_dn}'}]}}}
  - {path: `+backend.GRPCService+`, action: {pass: rpc}}`),
		Prepare: func(_ *testing.T, s *stage) {
			container := &s.Rollout.Spec.Template.Spec.Containers[0]
			container.Ports = append(container.Ports, corev1.ContainerPort{Name: "https", ContainerPort: 8443})
			// The canary's port has another number, and is found by its name.
			for number, service := range map[int32]*corev1.Service{443: s.Stable, 444: s.Canary} {
				service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: "https", Port: number, TargetPort: intstr.FromString("https")})
			}
		},
		Split: routes{
			{ClientCertificate: true}, {ClientCertificate: true, GRPC: true},
			{TLS: true, Status: http.StatusBadRequest, Exact: true},
			{Status: http.StatusMovedPermanently, Exact: true},
		},
	})
}

func TestMatchesKeepTheirMeaning(t *testing.T) {
	begin(t)
	lane := func(name string) route { return route{Header: http.Header{"X-Lane": {name}}, Exact: true} }
	var socket *websocket.Conn
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: plugin,
		Manifests: server(`
  upstreams:
  - {name: app, service: shop-stable, port: 80}
  - {name: preview, service: shop-canary, port: 80}
  - {name: other, service: other, port: 80}
  routes:
  - path: /
    action: {pass: app}
    matches:
    - {conditions: [{header: X-Lane, value: other}], action: {pass: other}}
    - {conditions: [{header: X-Lane, value: canary}], action: {pass: preview}}
    - {conditions: [{header: X-Lane, value: stable}], action: {pass: app}}
    - conditions: [{header: X-Lane, value: mobile}]
      action: {proxy: {upstream: app, requestHeaders: {set: [{name: X-Mobile, value: "yes"}]}}}`),
		Split:    routes{{}, lane("mobile")},
		Siblings: routes{lane("other")},
		At: func(t *testing.T, s *stage, weight int32) {
			t.Helper()
			switch weight {
			case differential.Middle:
				requireShare(t, s.Aim(lane("stable")), 0)
				requireShare(t, s.Aim(lane("canary")), 100)
			case differential.All:
				requireShare(t, s.Aim(lane("stable")), 100)
			}
			// A WebSocket that the canary has accepted outlives the change of weight.
			switch weight {
			case differential.Middle:
				socket = dialCanary(t, s)
			case differential.All:
				requireEcho(t, socket)
			}
		},
	})
}

func TestTheMostRoutesThatMayBeSplit(t *testing.T) {
	begin(t)
	var many strings.Builder
	for i := range 256 {
		fmt.Fprintf(&many, "\n  - {path: /p%d, action: {pass: app}}", i)
	}
	differential.Run(t, sb, install(t, sandbox.NICOptions{Class: "large", NoSnippets: true}), shape{
		Plugin: plugin,
		Manifests: server(`
  upstreams: [{name: app, service: shop-stable, port: 80}]
  routes:` + many.String()),
		Split: routes{{Path: "/p0", Exact: true}, {Path: "/p255", Exact: true}},
	})
}

func TestTheUsersOwnSplitsKeepTheirForm(t *testing.T) {
	begin(t)
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: plugin,
		Manifests: server(`
  upstreams:
  - {name: app, service: shop-stable, port: 80}
  - {name: next, service: shop-canary, port: 80}
  routes:
  - path: /
    splits: [{weight: 0, action: {pass: next}}, {weight: 100, action: {pass: app}}]
  - path: /api
    splits:
    - {weight: 100, action: {proxy: {upstream: app, rewritePath: /v1}}}
    - {weight: 0, action: {proxy: {upstream: next, rewritePath: /v1}}}`),
		Split: routes{{}, {Path: "/api"}},
		At: func(t *testing.T, s *stage, weight int32) {
			t.Helper()
			spec := liveSpec(t, s.Namespace)
			assert.Len(t, spec.Upstreams, 2)
			shares := spec.Routes[0].Splits
			require.Len(t, shares, 2)
			assert.EqualValues(t, weight, *shares[0].Weight)
			assert.EqualValues(t, 100-weight, *shares[1].Weight)
		},
	})
}

func TestVirtualServerRoutesAndAnIngressInOneRollout(t *testing.T) {
	begin(t)
	snippets := install(t, sandbox.NICOptions{Class: "snippets"})
	delegate := func(metadata, subroutes string) string {
		return `
---
apiVersion: k8s.nginx.org/v1
kind: VirtualServerRoute
metadata: ` + metadata + `
spec:
  ingressClassName: <class>
  host: <host>
  upstreams: [{name: app, service: shop-stable, port: 80}, {name: other, service: other, port: 80}]
  subroutes: ` + subroutes
	}
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: `{"ingress":"shop","virtualServers":[{"name":"shop","path":"/named"},{"name":"shop","path":"/picked/a"}]}`,
		Manifests: server(`
  upstreams: [{name: app, service: shop-stable, port: 80}]
  routes:
  - {path: /, action: {pass: app}}
  - {path: /named, route: <ns>/named}
  - {path: /picked, routeSelector: {matchLabels: {shop: <ns>}}}`) +
			delegate(`{name: named}`, `[{path: /named, action: {pass: app}}, {path: /named/other, action: {pass: other}}]`) +
			delegate(`{name: picked, labels: {shop: <ns>}}`, `[{path: /picked/a, action: {pass: app}}, {path: /picked/b, action: {pass: app}}]`) + `
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: snippets
  rules:
  - host: old.<host>
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop-stable, port: {number: 80}}}}]}`,
		Split:    routes{{Path: "/named"}, {Path: "/picked/a"}, {Host: "old.<host>", NIC: snippets, Exact: true}},
		Siblings: routes{{Exact: true}, {Path: "/named/other", Exact: true}, {Path: "/picked/b", Exact: true}},
		At: func(t *testing.T, s *stage, weight int32) {
			t.Helper()
			if weight != differential.Middle {
				return
			}
			// NIC leaves the location of a match that returns a text open to clients.
			marker := ask(t, s.Aim(route{Path: "/internal_location_matches_0_match_0"}))
			assert.Equal(t, "not found", string(marker.Body))
			for _, command := range [][]string{{"status"}, {"check"}, {"restore", "--dry-run"}} {
				// The exit code is beside the point: restore objects to the running controller.
				out, _ := sb.Kubectl(t.Context(), slices.Concat([]string{"nic-rollouts"}, command, []string{"shop", "-n", s.Namespace})...)
				assert.Regexp(t, `(?s)VirtualServerRoute \S*named.*VirtualServerRoute \S*picked`, out, command)
			}
		},
	})
}

func TestARouteThatRelaxesItsServersPolicyKeepsItsRedirect(t *testing.T) {
	begin(t)
	differential.Run(t, sb, sb.NIC, shape{
		Plugin: plugin,
		Manifests: `---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: office}, spec: {accessControl: {allow: [192.0.2.0/24]}}}
---
{apiVersion: k8s.nginx.org/v1, kind: Policy, metadata: {name: anyone}, spec: {accessControl: {allow: [0.0.0.0/0]}}}
` + server(`
  policies: [{name: office}]
  upstreams: [{name: app, service: shop-stable, port: 80}]
  routes: [{path: /docs/, action: {pass: app}, policies: [{name: anyone}]}]`),
		Split: routes{{Path: "/docs/", Exact: true}},
		At: func(t *testing.T, s *stage, _ int32) {
			t.Helper()
			assertRedirect(t, s, route{Path: "/docs"}, http.StatusMovedPermanently, "/docs/")
		},
	})
}
