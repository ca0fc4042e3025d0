package ingress_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

const denyAll = "deny all;"

func annotated(manifest, annotations string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func masterOf(namespace string, year int, snippets string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: a.example.com}]},
		metadata: {namespace: %s, name: master, uid: %[1]s, creationTimestamp: "%d-01-01T00:00:00Z",
			annotations: {nginx.org/mergeable-ingress-type: master, nginx.org/location-snippets: %q}}}`, namespace, year, snippets)
}

func replicaWith(name, args string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: nic, name: %s, resourceVersion: "2"}, spec: {containers: [{args: [-enable-snippets, -nginx-configmaps=nic/config, %s]}]}}`, name, args)
}

func TestAMinionInheritsFromTheMasterThatNICHeeds(t *testing.T) {
	minion := annotated(ingressOn("web", 2026, "a.example.com"), "nginx.org/mergeable-ingress-type: minion")
	wanted := splitOf(20, split.Ingress, "")
	for name, ignored := range map[string][]string{
		"unwatched":    {masterOf("old", 2020, ""), replicaWith("a", "-watch-namespace=shop")},
		"with a path":  {annotated(ingressOn("old", 2020, "a.example.com"), "nginx.org/mergeable-ingress-type: master")},
		"a stranger's": {masterOf("new", 2027, "gzip on;")},
	} {
		t.Run(name, func(t *testing.T) {
			site := only(t, viewOf(t, append(ignored, minion, masterOf("shop", 2025, denyAll))...), wanted)
			require.Nil(t, site.Problem)
			assert.Contains(t, string(site.Place.Body()), denyAll)
		})
	}

	for older, younger := range map[string]string{"": denyAll, denyAll: ""} {
		problem := only(t, viewOf(t, minion, masterOf("old", 2020, older), masterOf("shop", 2025, younger)), wanted).Problem
		require.NotNil(t, problem)
		assert.Contains(t, problem.Message, "two masters")
	}
	addressed := strings.NewReplacer("spec:", "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}, spec:").Replace
	own, strangers := masterOf("shop", 2025, ""), addressed(masterOf("new", 2027, denyAll))
	assert.NotNil(t, only(t, viewOf(t, minion, own, strangers), wanted).Problem)
	assert.Nil(t, only(t, viewOf(t, minion, addressed(own), strangers), wanted).Problem)
}

func TestAnIngressThatNICDoesNotWatchHoldsNoHost(t *testing.T) {
	older := strings.Replace(ingressOn("older", 2025, "a.example.com"), "namespace: shop", "namespace: old", 1)
	view := viewOf(t, ingressOn("web", 2026, "a.example.com"), older, replicaWith("a", "-watch-namespace=shop"))
	assert.Nil(t, only(t, view, splitOf(20, split.Ingress, "")).Problem)
}

func TestABlockMayNotHideTheSnippetsOfOneInstallation(t *testing.T) {
	web, wanted := ingressOn("web", 2026, "a.example.com"), splitOf(20, split.Ingress, "")
	site := only(t, viewOf(t, patched(t, web, only(t, viewOf(t, web), wanted).Place), replicaWith("b", "-nginx-configmaps=nic/second"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: nic, name: second}, data: {location-snippets: "`+denyAll+`"}}`), wanted)
	assert.True(t, site.Untenable)
	assert.NotNil(t, site.Remove)
}
