package shapes_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/load"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario/differential"
)

// Snippets as people write them. Each bears on some of the awkward requests.
const (
	headerInIf = `add_header X-Outer 1;
if ($uri ~* "\.(?<type>json|css)$") {
  add_header X-Type $type;
  expires 1h;
}`
	captureInIf   = `if ($uri ~ "\.(json|css)$") { add_header X-Type $1; }`
	twoConditions = `set $deny "";
if ($request_method = DELETE) { set $deny "${deny}d"; }
if ($http_x_twice) { set $deny "${deny}t"; }
if ($deny = dt) { return 405 "no\n"; }
proxy_set_header X-Deny "[$deny]";`
	earlyBreak   = "if ($request_method = POST) { break; }\nif ($args ~ long=) { return 414; }\nset $late 1;\nproxy_set_header X-Late $late;"
	ownRewrite   = `rewrite "^/(.*)\.json$" /json/$1 break;`
	commentsCRLF = "# it's a comment; with { and \"\r\nadd_header X-Note \"a # b; }\" always; # another\r\n\r\nproxy_set_header X-Semi a\\;b;\r\n# the end, with no newline"
	// perService confines a rule to one backend, as a snippet stands in every location.
	perService = `set $rule "$service:$request_method"; if ($rule = "shop-stable:DELETE") { return 403; }`
	// noBody lets a location serve an auth_request, which would wait for the body of a POST.
	noBody      = `proxy_pass_request_body off; proxy_set_header Content-Length "";`
	readOnly    = "limit_except GET OPTIONS { deny all; }"
	ownRedirect = `if ($request_method = DELETE) { rewrite ^ /gone permanent; }`
)

var userSnippets = map[string]string{
	"add_header in an if": headerInIf, "several ifs": twoConditions, "break": earlyBreak, "rewrite with break": ownRewrite,
	"comments and CRLF": commentsCRLF, "a rule for one Service": perService, "limit_except": readOnly, "a redirect": ownRedirect, "empty": "",
}

func TestSnippets(t *testing.T) {
	t.Parallel()
	withSnippet := func(settings annotations) differential.Shape {
		return differential.Shape{
			Manifests: ingress{annotations: settings, paths: []path{to(stable, "/"), to(other, "/assets")}}.String(),
			Split:     routes{{}}, Siblings: routes{{Path: "/assets"}},
		}
	}
	shapes := map[string]shape{
		"all at once": {always: true, Shape: withSnippet(annotations{
			"location-snippets": commentsCRLF + "\n" + perService + "\n" + captureInIf + "\n" + earlyBreak + "\n" + ownRewrite,
		})},
		"headers that are not inherited": {needs: "add-header-inherit", Shape: withSnippet(annotations{
			"add-header-inherit": "off", "location-snippets": "add_header X-Outer 1;\n" + twoConditions,
		})},
		"headers that are not inherited, and sticky cookies": {needs: "add-header-inherit", Shape: withSnippet(annotations{
			"add-header-inherit": "off", "sticky-cookie-services": stickyCookie, "location-snippets": "add_header X-Outer 1;\n" + ownRedirect,
		})},
		"headers that are merged": {needs: "add-header-inherit", Shape: withSnippet(annotations{
			"add-header-inherit": "merge", "add-header": "X-Server:1", "location-snippets": headerInIf,
		})},
		"rewrite with last": {Shape: withSnippet(annotations{"location-snippets": `if ($args ~ long) { set $a 1; } rewrite ^/A\.json$ /assets/a last;`})},
	}
	for name, text := range userSnippets {
		shapes[name] = shape{Shape: withSnippet(annotations{"location-snippets": text})}
	}
	runShapes(t, shapes)
}

func denying(path string) string { return fmt.Sprintf(`if ($uri = %s) { return 403; }`, path) }

func checkForbidden(ctx context.Context, target load.Target) error {
	for _, result := range target.Measure(ctx, 40) {
		if result.Status != http.StatusForbidden {
			return fmt.Errorf("%s", result)
		}
	}
	return nil
}

// requireDenied waits until a rule holds, for every request and so for both versions, and that the split still does.
func requireDenied(t *testing.T, s *stage, denied, admitted string) {
	t.Helper()
	require.NoError(t, poll.Until(t.Context(), denied+" alone to be denied", func(ctx context.Context) error {
		if err := checkForbidden(ctx, s.Aim(route{Path: denied})); err != nil {
			return err
		}
		return s.Aim(route{Path: admitted}).Measure(ctx, 100).CheckShare(differential.Canary, float64(differential.Middle)/100)
	}))
}

func TestSnippetsOfTheConfigMapAreKeptCurrent(t *testing.T) {
	t.Parallel()
	nic := ownNIC(t, "inherits", map[string]string{"location-snippets": denying("/first")})
	s := begin(t, nic, differential.Shape{Manifests: plain(nil), Split: routes{{}, {Path: "/first", Exact: true, Status: http.StatusForbidden}}})
	s.Check(t, differential.Middle)

	require.NoError(t, nic.Configure(t.Context(), map[string]string{"location-snippets": denying("/second")}))
	requireDenied(t, s, "/second", "/first")

	require.NoError(t, s.Abort(t.Context()))
	require.NoError(t, s.WaitRestored(t.Context()))
	require.NoError(t, s.CheckAccepted(t.Context()))
}

func TestABlockIsOffWhileConfigMapsDiffer(t *testing.T) {
	t.Parallel()
	shape{}.admit(t)
	ctx := t.Context()
	nic := ownNIC(t, "differs", nil)
	second := *nic
	second.ConfigMap += "-second"
	require.NoError(t, second.Configure(ctx, nil))
	require.NoError(t, nic.Scale(ctx, 2))
	strict, err := nic.Replicas()[0].RestartWith(ctx, func(args []string) []string {
		return append(args, "-nginx-configmaps="+second.Namespace+"/"+second.ConfigMap)
	})
	require.NoError(t, err)
	s := begin(t, nic, differential.Shape{Manifests: plain(nil), Split: routes{{}}})
	s.Check(t, differential.Middle)

	rule := map[string]string{"location-snippets": denying("/admin")}
	require.NoError(t, second.Configure(ctx, rule))
	require.NoError(t, poll.Until(ctx, "the rule to hold on its replica", func(ctx context.Context) error {
		return checkForbidden(ctx, strict.Target(s.Host, "/admin"))
	}))
	_, err = s.WaitEvent(ctx, "Make them agree")
	require.NoError(t, err)
	require.NoError(t, s.Target().WaitServing(ctx, differential.Stable))

	require.NoError(t, nic.Configure(ctx, rule))
	requireDenied(t, s, "/admin", "/")
}

func TestSnippetsOfAMasterAreKeptCurrent(t *testing.T) {
	t.Parallel()
	sb.NeedRealNIC(t, mergeable)
	masterDenying := func(path string) string {
		return ingress{name: "master", namespace: "<ns2>", annotations: master.with("location-snippets", denying(path)), paths: hostOnly}.String()
	}
	s := begin(t, sb.NIC, differential.Shape{
		Manifests: masterDenying("/first") + plain(minion),
		Split:     routes{{}, {Path: "/first", Exact: true, Status: http.StatusForbidden}},
	})
	s.Check(t, differential.Middle)

	s.Apply(t, masterDenying("/second"))
	requireDenied(t, s, "/second", "/first")
	require.NoError(t, s.CheckAccepted(t.Context()))
}
