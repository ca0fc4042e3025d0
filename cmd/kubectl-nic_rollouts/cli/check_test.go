package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	router    = "plugins:\n          nic-rollouts/router: {ingress: web}"
	lastRoute = "routes: [{path: /, action: {pass: app}}]"
)

func TestCheck(t *testing.T) {
	for name, pairs := range map[string][]string{
		"missing_service":    {"canaryService: web-canary", "canaryService: typo"},
		"kind_in_lower_case": {"kind: Rollout", "kind: rollout"},
		"unknown_key":        {"{ingress: web}", "{ingres: web}"},
		"misspelt_plugin":    {"nic-rollouts/router", "nic-rollout/router"},
		"quoted_weight":      {"setWeight: 20", `setWeight: "20"`},
		"excess_weight":      {"setWeight: 50", "setWeight: 150"},
		"fine_weight": {"{ingress: web}", "{virtualServer: api}", "trafficRouting:", "trafficRouting:\n        maxTrafficWeight: 1000",
			"setWeight: 50", "setWeight: 55"},
		"one_ingress_nginx": {router, "nginx: {stableIngress: web, additionalIngressAnnotations: {canary-by-header: X-Canary}}"},
		"two_ingress_nginx": {router, "nginx: {stableIngresses: [web, other]}"},
		"nic_without_snippets": {lastRoute, lastRoute + `
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: edge, name: nic}
spec: {template: {spec: {containers: [{args: [-nginx-configmaps=edge/config]}]}}}`},
	} {
		t.Run(name, func(t *testing.T) { golden(t, run(t, "check", "--brief", "-f", edited(t, pairs...))) })
	}
}

// The text of a block is for package snippet's tests to pin.
func TestCheckShowsTheWrites(t *testing.T) {
	ran := run(t, "check", "-f", edited(t, "{ingress: web}", "{ingress: web, virtualServer: api}", lastRoute, lastRoute+`
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: any-name}, data: {location-snippets: "deny 192.0.2.1;"}}`))
	assert.Equal(t, 0, ran.code)
	assert.Regexp(t, "(?s)and ConfigMap default/any-name.*"+
		"At weight 20.*create companion: Ingress shop/web-nic-rollouts-.*write block: Ingress shop/web\n.*deny 192.0.2.1;.*"+
		"create companion: VirtualServer .*write block: VirtualServer shop/api\n.*weight: 80", ran.out)
}

func TestCheckLiveLaysFilesOverTheCluster(t *testing.T) {
	s := newServer(t).add(`{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: shop.example.com}]},
  metadata: {namespace: edge, name: master, annotations: {nginx.org/mergeable-ingress-type: master, nginx.org/location-snippets: "deny 192.0.2.1;"}}}`)
	const web = "kind: Ingress\nmetadata: {"
	asMinion := edited(t, web, web+"annotations: {nginx.org/mergeable-ingress-type: minion}, ")
	assert.Contains(t, s.run("check", "--live", "-f", asMinion).out, "deny 192.0.2.1;")
}

func TestCheckRefusesARolloutWithoutAName(t *testing.T) {
	ran := run(t, "check", "-f", edited(t, "metadata: {namespace: shop, name: web, uid: rollout-uid}", "metadata:"))
	assert.Equal(t, 2, ran.code)
	assert.Contains(t, ran.errs, `manifests.yaml: a Rollout's metadata.name is ""`)
}

func TestCheckReadsFilesAsKubectlDoes(t *testing.T) {
	want := run(t, "check", "-f", "testdata/shop.yaml")
	assert.Equal(t, 0, want.code)
	shop := fixture(t, "shop.yaml")
	for name, text := range map[string]string{
		"from Windows":  "\ufeff" + strings.ReplaceAll(shop, "\n", "\r\n"),
		"twice":         shop + "---\n# empty\n---\n" + shop,
		"no namespace":  strings.ReplaceAll(shop, "namespace: shop, ", ""),
		"inside a List": "apiVersion: v1\nkind: List\nitems:\n- " + strings.NewReplacer("\n---\n", "\n- ", "\n", "\n  ").Replace(shop),
	} {
		assert.Equal(t, want, run(t, "check", "-n", "shop", "-f", save(t, text)), name)
	}
}
