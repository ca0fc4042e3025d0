package snippet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/nic-rollouts/nic-rollouts/ingress/model"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

func requireRefused(t *testing.T, reason split.Reason, ingresses map[string]model.Ingress) {
	t.Helper()
	for want, in := range ingresses {
		t.Run(want, func(t *testing.T) {
			text, problem := render(t, in, block("web", 20, ""))
			require.NotNil(t, problem)
			assert.Nil(t, text)
			assert.Equal(t, reason, problem.Reason)
			assert.Contains(t, problem.Message, want)
			assert.Regexp(t, `^Ingress store/shop .*\. [A-Z]`, problem.Message, "the object, the cause, and then the remedy")
		})
	}
}

func edited(in model.Ingress, edit func(*model.Ingress)) model.Ingress {
	edit(&in)
	return in
}

func onNIC(version string) func(*model.Ingress) {
	return func(in *model.Ingress) { in.Replicas = []nic.Replica{{Version: version}} }
}

func TestSnippetsThatWouldTreatTheVersionsDifferentlyAreRefused(t *testing.T) {
	const rewrites = "serviceName=web-stable rewrite=/app/"
	requireRefused(t, split.Unsplittable, map[string]model.Ingress{
		"markers or variables":       withSnippet("set $nic_rollouts_via 1;"),
		"not whole NGINX directives": withSnippet("} location /more {"),
		"cannot be checked":          withSnippet("if ($args) { include more.conf; }"),
		"try_files":                  withSnippet("try_files $uri =404;"),
		"lets other methods through": withSnippet("limit_except GET { allow 192.0.2.1; deny all; }"),
		"where no split sees it":     withSnippet("location ~ [.]js$ { proxy_pass http://store-shop-shop.example.com-web-stable-80; }"),
		"clears numbered captures":   withSnippet("proxy_set_header X-Id $1;"),
		`with "last" or "break"`:     withSnippet("if ($args) { rewrite ^/a /b; }"),
		"hides some preflight":       edited(withSnippet("if ($args) { break; }"), func(in *model.Ingress) { in.CORS = true }),
		`"add_header X-Path $uri"`:   shop(model.Annotations{model.Rewrites: rewrites, model.LocationSnippets: "add_header X-Path $uri;"}, "/ web-stable"),
		"limit-req-key":              shop(model.Annotations{model.Rewrites: rewrites, "nginx.org/limit-req-key": "${uri}"}, "/ web-stable"),
	})
}

func TestANICThatWouldNotServeASplitIsRefused(t *testing.T) {
	withTemplate := func(template string) model.Ingress {
		return edited(shop(nil, "/ web-stable"), func(in *model.Ingress) {
			in.NIC = *nic.SettingsOf(&corev1.ConfigMap{Data: map[string]string{"ingress-template": template}})
		})
	}
	requireRefused(t, split.Unsplittable, map[string]model.Ingress{
		"does not set $service": withTemplate("set $service none;\n# set $service {{.Name}};"),
		"NGINX Service Mesh":    edited(shop(nil, "/ web-stable"), func(in *model.Ingress) { in.Replicas = []nic.Replica{{Meshed: true}} }),
	})
	_, problem := render(t, withTemplate("location / {\r\n\tset  $service \"{{ .Name }}\";"), block("web", 20, ""))
	assert.Nil(t, problem)
}

func TestRoutesThatCannotBeWrittenAreRefused(t *testing.T) {
	requireRefused(t, split.Unsplittable, map[string]model.Ingress{
		"Remove that character":    shop(nil, `/a"b web-stable`),
		"is no valid name":         edited(shop(nil, "/ web-stable"), func(in *model.Ingress) { in.Spec.Rules[0].Host = "$host" }),
		"Refer to it by number":    shop(model.Annotations{model.PathRegex: "case_sensitive"}, `/(?<a>.)\k<a> web-stable`),
		"Use a plain path":         shop(model.Annotations{model.Rewrites: "serviceName=web-stable rewrite=/a?b"}, "/ web-stable"),
		"only on NIC 5.4":          edited(shop(model.Annotations{"nginx.org/lb-method": "ip_hash"}, "/ web-stable"), onNIC("5.3.0")),
		"Wait for the next weight": edited(shop(nil, "/ web-stable"), func(in *model.Ingress) { in.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port.Number++ }),
	})
	requireRefused(t, split.NoRouteToStable, map[string]model.Ingress{"its backends: assets": shop(nil, "/ assets")})
}

func TestWhatANestedLocationWouldBreakIsRefused(t *testing.T) {
	target := func(name, value string, routes ...string) model.Ingress {
		annotations := model.Annotations{model.RewriteTarget: "/new"}
		annotations[name] = value
		return shop(annotations, append(routes, "/api web-stable")...)
	}
	requireRefused(t, split.Unsplittable, map[string]model.Ingress{
		"with a space, quote, brace":      target(model.RewriteTarget, `/a"b`),
		`Write it as "/about$"`:           target("", "", "=/about assets"),
		"reads as a regular expression":   target("", "", "/a(.*) assets"),
		"regular-expression locations":    target(model.ServerSnippets, `location ~ \.git { deny all; }`),
		"Make that location a path":       target(model.LocationSnippets, "location /a { deny all; }"),
		"Move the Policies to the master": edited(target(model.Policies, "allow"), func(in *model.Ingress) { in.Master = &networkingv1.Ingress{} }),
		"shares its host with regular": edited(target("", ""), func(in *model.Ingress) {
			in.Master, in.Minions = &networkingv1.Ingress{}, []*networkingv1.Ingress{shop(model.Annotations{model.PathRegex: "case_sensitive"}).Ingress}
		}),
		"Replace the defaultBackend with the": edited(target("", ""), func(in *model.Ingress) {
			onNIC("5.4.1")(in)
			in.Spec.DefaultBackend = &in.Spec.Rules[0].HTTP.Paths[0].Backend
		}),
	})
}

func TestAMastersPathRegexLeavesItsMinionsAlone(t *testing.T) {
	in := shop(model.Annotations{model.RewriteTarget: "/new"}, "/api web-stable")
	in.Master = shop(model.Annotations{model.PathRegex: "case_sensitive", model.Policies: "allow"}).Ingress
	mustRender(t, in, block("web", 20, ""))
}

func manyRoutes(n int) []string {
	routes := make([]string, n)
	for i := range routes {
		routes[i] = fmt.Sprintf("/%d web-stable", i)
	}
	return routes
}

func TestLimits(t *testing.T) {
	ifs := func(n int) string { return strings.Repeat("if ($args) { expires 1h; }\n", n) }
	requireRefused(t, split.LimitExceeded, map[string]model.Ingress{
		"1001 routes":                      shop(nil, manyRoutes(1001)...),
		"32769 bytes of location snippets": withSnippet(strings.Repeat("\n", 32<<10+1)),
		"65 steps":                         withSnippet(ifs(65)),
		"the limit is 98304":               shop(model.Annotations{model.RewriteTarget: "/"}, manyRoutes(500)...),
		"over all its routes":              shop(model.Annotations{model.LocationSnippets: ifs(40)}, manyRoutes(1000)...),
		"bytes in one line":                shop(model.Annotations{model.RewriteTarget: "/"}, "/"+strings.Repeat("a", 4000)+" web-stable"),
	})
	for _, in := range []model.Ingress{shop(nil, manyRoutes(1000)...), withSnippet(strings.Repeat("\n", 32<<10)), withSnippet(ifs(64))} {
		mustRender(t, in, block("web", 20, ""))
	}
}

func TestNothingIsRefusedThatABlockWithNoWeightLeavesAlone(t *testing.T) {
	mustRender(t, withSnippet("try_files $uri =404;"), block("web", 0, ""))
}
