package virtualserver_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
	"github.com/nic-rollouts/nic-rollouts/journal"
)

func specOf(t *testing.T, routes string) virtualserver.Spec {
	t.Helper()
	routes = strings.NewReplacer("PASS", "action: {pass: app}", "OTHER", "action: {pass: other}",
		"REWRITE", "action: {proxy: {upstream: app, rewritePath: /v1}}").Replace(routes)
	return parse(t, `{routes: [`+routes+`], upstreams: [{name: app, service: web-stable, port: 80}, {name: other, service: other, port: 80},
		{name: roomy, service: web-stable, port: 80, client-max-body-size: 3m},
		{name: rpc, service: web-stable, port: 80, type: grpc},
		{name: picky, service: web-stable, port: 80, subselector: {version: v1}},
		{name: dashed, service: web-stable, port: 80, sessionCookie: {enable: true, name: srv-id}}]}`)
}

func TestEachRefusalHasARemedyThatIsAccepted(t *testing.T) {
	decoding := nic.Settings{ServerSnippets: "set  $request_uri_no_args $uri; # for splits"}
	for name, test := range map[string]struct {
		routes, says string
		nic          nic.Settings
		// The remedy changes the routes, or else NIC.
		mendedRoutes string
		mendedNIC    nic.Settings
	}{
		"rewrite": {routes: `{path: /api, REWRITE}`, says: `Add "set $request_uri_no_args $uri;" to server-snippets`, mendedNIC: decoding},
		"rewrite, by own splits": {
			routes: `{path: /api, REWRITE}`, says: "write the route with splits",
			mendedRoutes: `{path: /api, splits: [{weight: 100, REWRITE}, {weight: 0, OTHER}]}`,
		},
		"exact rewrite":      {routes: `{path: =/a, REWRITE}`, nic: decoding, says: `"~ ^/a$"`, mendedRoutes: `{path: '~ ^/a$', REWRITE}`},
		"^~ rewrite":         {routes: `{path: ^~ /a, REWRITE}`, nic: decoding, says: `"~ ^/a(.*)"`, mendedRoutes: `{path: '~ ^/a(.*)', REWRITE}`},
		"caseless rewrite":   {routes: `{path: ~* ^/a, REWRITE}`, nic: decoding, says: "^(?i)", mendedRoutes: `{path: '~* ^(?i)/a', REWRITE}`},
		"unanchored rewrite": {routes: `{path: ~ /a/, REWRITE}`, nic: decoding, says: "with ^", mendedRoutes: `{path: ~ ^/a/, REWRITE}`},
		"body limit": {
			routes: `{path: /, action: {pass: roomy}}`, nic: nic.Settings{HTTPSnippets: "# client_max_body_size 0;"},
			says: `"client_max_body_size 3m;"`, mendedNIC: nic.Settings{HTTPSnippets: "client_max_body_size 0;"},
		},
		"body limit of the ConfigMap": {
			routes: `{path: /, PASS}`, nic: nic.Settings{ClientMaxBodySize: "1g", HTTPSnippets: "client_max_body_size 0;", ServerSnippets: "client_max_body_size 1023M;"},
			says: `"client_max_body_size 1g;"`, mendedNIC: nic.Settings{ClientMaxBodySize: "1g", ServerSnippets: "client_max_body_size 1024m;"},
		},
		"braces":    {routes: `{path: '~ ^/\d{2}', PASS}`, says: "without braces", mendedRoutes: `{path: '~ ^/\d\d', PASS}`},
		"space":     {routes: `{path: '~^/a b', PASS}`, says: "without braces", mendedRoutes: `{path: '~^/a\x20b', PASS}`},
		"catch-all": {routes: `{path: /, PASS}, {path: '~* ^/[A-Z]+', OTHER}`, says: `"~* ^(?!/internal_location_)/[A-Z]+"`, mendedRoutes: `{path: /, PASS}, {path: '~* ^(?!/internal_location_)/[A-Z]+', OTHER}`},
		"order": {
			routes: `{path: ~ ^/api/admin, OTHER}, {path: ~ ^/api, PASS}`, says: "give the earlier route a match",
			mendedRoutes: `{path: ~ ^/api/admin, OTHER, matches: [{conditions: [{argument: a, value: b}], OTHER}]}, {path: '~ ^/b(.*)', OTHER}, {path: ~ ^/api, PASS}`,
		},
		"order, with an optional letter": {routes: `{path: '~ ^/ax?', OTHER}, {path: ~ ^/ab, PASS}`, says: "put it first", mendedRoutes: `{path: ~ ^/ab, PASS}, {path: '~ ^/ax?', OTHER}`},
		"snippet": {
			routes: `{path: /, PASS, location-snippets: 'if ($a) { rewrite ^/a /b break; }'}`, says: `"rewrite ^/a /b break"`,
			mendedRoutes: `{path: /, PASS, location-snippets: 'add_header X $request_uri; # $uri'}`,
		},
		"inherited snippet": {routes: `{path: /, PASS}`, nic: nic.Settings{LocationSnippets: "if ($uri ~ admin) { return 403; }"}, says: "Use $request_uri", mendedNIC: decoding},
		"later route with matches": {
			routes: `{path: ~ ^/api, PASS}, {path: ~ ^/api/admin, OTHER, matches: [{conditions: [{argument: a, value: b}], OTHER}]}`, says: "Put the later route first",
			mendedRoutes: `{path: ~ ^/api/admin, OTHER, matches: [{conditions: [{argument: a, value: b}], OTHER}]}, {path: ~ ^/api, PASS}`,
		},
		"internal": {routes: `{path: /, PASS, location-snippets: 'internal;'}`, says: `"internal"`, mendedRoutes: `{path: /, PASS}`},
		"rewrite in the server": {
			routes: `{path: /, PASS}`, nic: nic.Settings{ServerSnippets: "rewrite ^/old/(.*) /new/$1 last;"}, says: "Make it a redirect",
			mendedNIC: nic.Settings{ServerSnippets: "rewrite ^/old/(.*) /new/$1 permanent;"},
		},
		"auth_request to a route": {
			routes: `{path: /auth, PASS}, {path: /, OTHER, location-snippets: 'auth_request /auth;'}`, says: `"auth_request /auth"`,
			mendedNIC: nic.Settings{ServerSnippets: "location = /auth { return 204; }"},
		},
		"redirect behind ^~": {
			routes: `{path: /docs/, PASS}, {path: ^~ /, OTHER}`, says: `{path: "=/docs"`, mendedRoutes: `{path: /docs/, PASS}, {path: ^~ /, OTHER}, {path: =/docs, OTHER}`,
		},
		"redirect over a subroute": {
			routes: `{path: /docs/, PASS}, {path: /docs, route: other}`, says: "Drop the last slash", mendedRoutes: `{path: /docs/v1, PASS}, {path: /docs, route: other}`,
		},
		"sign-in page": {
			routes: `{path: /, PASS}, {path: /admin, OTHER, policies: [{name: sign-in}]}`, says: `the sign-in URI "/signin"`,
			mendedRoutes: `{path: /, PASS}, {path: /admin, OTHER, policies: [{name: sign-in}]}, {path: /signin, OTHER}`,
		},
		"sign-in page, by a pattern": {
			routes: `{path: /, PASS, policies: [{name: sign-in}]}, {path: /signin, route: login}`, says: "in the VirtualServer itself",
			mendedRoutes: `{path: /, PASS, policies: [{name: sign-in}]}, {path: ~ ^/signin, OTHER}`,
		},
		"gRPC rewrite": {routes: `{path: /a, action: {proxy: {upstream: rpc, rewritePath: /b}}}`, nic: decoding, says: "Remove it", mendedRoutes: `{path: /a, action: {pass: rpc}}`},
		"$uri through two maps": {
			routes: `{path: /, PASS, location-snippets: 'if ($closed) { return 403; }'}`, says: `"if ($closed)"`,
			nic:       nic.Settings{HTTPSnippets: `map $a $closed { default $admin; } map "$host$uri" $admin { ~/admin 1; }`},
			mendedNIC: nic.Settings{HTTPSnippets: `map $a $closed { default $admin; } map $request_uri $admin { ~/admin 1; } map $uri $closed_too { default 1; }`},
		},
		"inherited limit by $uri": {
			routes: `{path: /, PASS}`, says: `"limit_req zone=paths"`,
			nic: nic.Settings{HTTPSnippets: "limit_req_zone $uri zone=paths:1m rate=1r/s;", ServerSnippets: "limit_req zone=paths;"},
			mendedNIC: nic.Settings{
				HTTPSnippets:   "limit_req_zone $uri zone=paths:1m rate=1r/s; map $uri $worthy { default 1; } access_log /dev/stdout main if=$worthy;",
				ServerSnippets: "if ($uri = /closed) { return 403; } location /own { limit_req zone=paths; }",
			},
		},
		"limit of connections by $uri": {
			routes: `{path: /, PASS, location-snippets: 'limit_conn per-path 2;'}`, says: `"limit_conn per-path 2"`,
			nic: nic.Settings{
				HTTPSnippets:   "limit_conn_zone $uri zone=per-path:1m; limit_conn_zone $host zone=per-path-too:1m; map $uri $worthy { default 1; }",
				ServerSnippets: "proxy_set_header X-Path $uri;",
			},
			mendedRoutes: `{path: /, PASS, location-snippets: 'limit_conn per-path-too 2; access_log /dev/stdout main if=$worthy;'}`,
		},
		"changed query":          {routes: `{path: /, PASS, location-snippets: 'if ($a) { set $args tenant=a; }'}`, says: "set $args", mendedRoutes: `{path: /, PASS}`},
		"verified upstream name": {routes: `{path: /, PASS, policies: [{name: unnamed}]}`, says: "sslName", mendedRoutes: `{path: /, PASS, policies: [{name: other}]}`},
		"sign-in page behind a pattern": {
			routes: `{path: ~ signin$, PASS}, {path: /admin, OTHER, policies: [{name: oauth2}]}`, says: "a route that is not split",
			mendedRoutes: `{path: ~ signin$, PASS}, {path: /admin, OTHER, policies: [{name: oauth2}]}, {path: =/oauth2/signin, OTHER}`,
		},
		"second sign-in page": {
			routes: `{path: /, PASS, policies: [{name: oauth2}]}, {path: /admin, OTHER, policies: [{name: sso}]}`, says: "sign-in URI",
			mendedRoutes: `{path: /, PASS, policies: [{name: oauth2}]}, {path: /admin, OTHER, policies: [{name: tokens}]}`,
		},
		"sign-in page that NIC leaves out": {
			routes: `{path: /api, OTHER, policies: [{name: api-only}]}, {path: /, PASS, policies: [{name: oauth2}]}`, says: "sign-in URI",
			mendedRoutes: `{path: /api, OTHER, policies: [{name: oauth2}]}, {path: /, PASS, policies: [{name: oauth2}]}`,
		},
		"Policy keyed on $uri": {routes: `{path: /, PASS, policies: [{name: by-uri}]}`, says: "Use $request_uri in it", mendedRoutes: `{path: /, PASS, policies: [{name: other}]}`},
		"subselector":          {routes: `{path: /, action: {pass: picky}}`, says: "Remove it", mendedRoutes: `{path: /, PASS}`},
		"cookie":               {routes: `{path: /, action: {pass: dashed}}`, says: "letters, digits and underscores", mendedRoutes: `{path: /, PASS}`},
	} {
		t.Run(name, func(t *testing.T) {
			spec := specOf(t, test.routes)
			edit := editOf(spec, "web", 20)
			edit.NIC = []nic.Settings{test.nic}
			_, problem := edit.Apply(spec)
			require.NotNil(t, problem)
			assert.Equal(t, split.Unsplittable, problem.Reason)
			assert.Contains(t, problem.Message, test.says)

			spec = specOf(t, cmp.Or(test.mendedRoutes, test.routes))
			edit = editOf(spec, "web", 20)
			edit.NIC = []nic.Settings{cmp.Or(test.mendedNIC, test.nic)}
			assert.Equal(t, edit.Paths, virtualserver.BlockPaths(object, apply(t, edit, spec), "web"))
		})
	}
}

func TestEachInstallationOfNICMustFit(t *testing.T) {
	spec := specOf(t, `{path: /, action: {pass: roomy}}`)
	edit := editOf(spec, "web", 20)
	edit.NIC = []nic.Settings{{ServerSnippets: "client_max_body_size 3m;"}, {}}
	_, problem := edit.Apply(spec)
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "Several installations")

	edit.NIC[1].HTTPSnippets = "client_max_body_size 0;"
	apply(t, edit, spec)
}

func TestADotInTheServersNameIsRefused(t *testing.T) {
	spec := specOf(t, `{path: /, PASS}`)
	edit := editOf(spec, "web", 20)
	edit.Server = "shop.example.com"
	_, problem := edit.Apply(spec)
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "a name with no dot")
}

func TestAVirtualServerRouteNeedsItsParentToKeepTheRedirect(t *testing.T) {
	spec := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80}], subroutes: [{path: /docs/, action: {pass: app}}]}`)
	edit := editOf(spec, "web", 20)
	edit.Object.Kind, edit.Parent = split.VirtualServerRoute, specOf(t, `{path: /docs, route: web}`).Routes
	_, problem := edit.Apply(spec)
	require.NotNil(t, problem)
	_, remedy, _ := strings.Cut(strings.TrimSuffix(problem.Message, "."), "add this route to the VirtualServer: ")

	edit.Parent = specOf(t, `{path: /docs, route: web}, `+remedy).Routes
	assert.Empty(t, apply(t, edit, spec).Routes)
}

func TestARouteMayNotOvertakeADelegatedOne(t *testing.T) {
	const theirs, ours, selected = `{path: ~ ^/api/admin, route: admin}`, `{path: ~ ^/api, route: web}`, `{path: ~ ^/api/admin, routeSelector: {}}`
	direct, divided := around{{Path: "~^/api/admin", Direct: true}}, around{{Path: "~^/api/admin"}}
	for name, test := range map[string]struct {
		// Without a parent, the route is the VirtualServer's own.
		parent   string
		siblings around
		safe     bool
	}{
		"own, direct":       {"", direct, true},
		"own, divided":      {"", divided, false},
		"own, absent":       {"", nil, true},
		"earlier, direct":   {theirs + "," + ours, direct, false},
		"earlier, divided":  {theirs + "," + ours, divided, true},
		"later, direct":     {ours + "," + theirs, direct, true},
		"later, divided":    {ours + "," + theirs, divided, false},
		"named early":       {`{path: ~ ^/b, route: admin},` + ours + "," + theirs, direct, false},
		"found by selector": {ours + "," + selected, direct, false},
	} {
		spec := specOf(t, theirs+`, {path: ~ ^/api, PASS}`)
		edit := editOf(spec, "web", 20)
		if edit.Around = test.siblings; test.parent != "" {
			spec.Routes, spec.Subroutes = nil, spec.Routes[1:]
			edit.Object.Kind, edit.Parent = split.VirtualServerRoute, specOf(t, test.parent).Routes
		}
		_, problem := edit.Apply(spec)
		assert.Equal(t, test.safe, problem == nil, "%s: %v", name, problem)
	}
}

func TestAWildcardHostNeedsItsOwnRedirect(t *testing.T) {
	spec := specOf(t, `{path: /docs/, PASS}`)
	spec.Host = "*.example.com"
	_, problem := editOf(spec, "web", 20).Apply(spec)
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "add this route to the VirtualServer")
}

func TestAnotherBlocksRoutesAreNoCauseForRefusal(t *testing.T) {
	spec := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80}, {name: cart, service: cart-stable, port: 80}],
		routes: [{path: /cart/, action: {pass: cart}}]}`)
	spec = apply(t, editOf(spec, "cart", 20), spec)
	spec.Routes = append(spec.Routes, specOf(t, `{path: '~ \.png$', PASS}`).Routes...)

	assert.Len(t, virtualserver.Blocks(object, apply(t, editOf(spec, "web", 20), spec)), 2)
}

func TestAnotherBlockLiftsNoRefusal(t *testing.T) {
	user := parse(t, `{upstreams: [{name: app, service: web-stable, port: 80}, {name: cart, service: cart-stable, port: 80}],
		routes: [{path: ~ ^/api/v2, action: {pass: app}}, {path: ~ ^/api, action: {pass: cart}}]}`)
	_, problem := editOf(user, "cart", 20).Apply(apply(t, editOf(user, "web", 20), user))
	require.NotNil(t, problem, "cart's route would take web's requests once web's release is over")
	assert.Contains(t, problem.Message, `before the earlier "~ ^/api/v2"`)
}

func TestOneRedirectGoesBeforeEveryRegularExpression(t *testing.T) {
	user := specOf(t, `{path: /docs/, PASS}, {path: =/docs/, PASS}, {path: '~ ^/d', PASS}`)
	routes := apply(t, editOf(user, "web", 20), user).Routes
	require.Len(t, routes, 5, "the user's three, a redirect and the marker")
	assert.Contains(t, routes[2].Path, "^/docs$")
}

// NIC writes the path of a route with matches without quotes, and NIC 4 that of an answer too.
func TestABlocksPathsNeedNoQuotes(t *testing.T) {
	user := specOf(t, `{path: /docs/, PASS}`)
	routes := apply(t, editOf(user, "web", 20), user).Routes
	require.Len(t, routes, 3)
	for _, route := range routes {
		assert.NotRegexp(t, `[\s{};"']`, route.Path)
	}
}

func manyRoutes(count int, action string) string {
	routes := make([]string, count)
	for i := range routes {
		routes[i] = fmt.Sprintf("{path: /p%d, %s}", i, action)
	}
	return strings.Join(routes, ", ")
}

func TestTooManyRoutesAreRefused(t *testing.T) {
	for _, routes := range []string{manyRoutes(1000, "OTHER") + `, {path: /, PASS}`, manyRoutes(257, "PASS")} {
		spec := specOf(t, routes)
		_, problem := editOf(spec, "web", 20).Apply(spec)
		require.NotNil(t, problem)
		assert.Equal(t, split.LimitExceeded, problem.Reason)
	}
}

func TestTheLargestMarkerFitsAnArgumentOfNGINX(t *testing.T) {
	spec := specOf(t, manyRoutes(256, "PASS"))
	edit := editOf(spec, "web", 0)
	longest := split.Destination{Service: strings.Repeat("s", validation.DNS1123LabelMaxLength)}
	edit.Block.Rollout, edit.Block.Stable = strings.Repeat("r", validation.DNS1123SubdomainMaxLength), strings.Repeat("t", validation.DNS1123LabelMaxLength)
	spec.Upstreams[0].Service = edit.Block.Stable
	edit.Block.Stamp = 255
	edit.Block.Total, longest.Weight = journal.MaxTotal, journal.MaxTotal/10
	edit.Block.Destinations = slices.Repeat([]split.Destination{longest}, 1+journal.MaxExtra)
	spec.Routes, spec.Subroutes = nil, spec.Routes // There the pattern holds all of it.

	assert.Less(t, len(*apply(t, edit, spec).Subroutes[0].Matches[0].Conditions[0].Value), 4090)
}
