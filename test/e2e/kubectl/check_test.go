package kubectl_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/check"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

func TestCheckForetellsWhatTheControllerWrites(t *testing.T) {
	t.Parallel()
	scenario.ForEachKind(t, sb, func(t *testing.T, kind scenario.Kind) {
		ctx := t.Context()
		shop := newShop(t, kind, 20, 50)
		require.NoError(t, shop.Deploy(ctx))
		resource, servers := kind.Resource().GroupResource().String(), kind.Server().Resource().GroupResource().String()

		assert.Contains(t, expect(t, 0, "check", "-n", shop.Namespace, "--brief"), "at 20%, 50%, 100%.")
		report := decode[check.Report](t, expect(t, 0, "check", "-n", shop.Namespace, "shop", "-o", "json"))
		assert.Zero(t, report.Count(check.Noted), "an administrator can check everything")
		writes := report.Rollouts[0].Writes
		require.Len(t, writes, 2)
		assert.Contains(t, expect(t, 2, "check", "-n", shop.Namespace, asTenant(t, shop.Namespace)), "cannot be judged")

		exported, err := sb.Kubectl(ctx, "get", "-n", shop.Namespace, "rollouts,services,"+strings.Join(slices.Compact([]string{resource, servers}), ","), "-o", "yaml")
		require.NoError(t, err)
		assert.Contains(t, expect(t, 0, "check", "--server=http://127.0.0.1:1", "--brief", "-f", save(t, exported)), "NIC is assumed")
		rollout, err := sb.Kubectl(ctx, "get", "-n", shop.Namespace, "rollout", "shop", "-o", "yaml")
		require.NoError(t, err)
		edited := save(t, strings.ReplaceAll(rollout, "canaryService: "+shop.Canary.Name, "canaryService: missing"))
		assert.Contains(t, expect(t, 1, "check", "--live", "-f", edited), "Service "+shop.Namespace+"/missing does not exist")

		foretold, err := sb.Kubectl(ctx, "patch", "-n", shop.Namespace, resource, "shop", "--type=merge", "--dry-run=client", "-p", string(writes[1].Body),
			"-o", "jsonpath={.spec}{.metadata.annotations}")
		require.NoError(t, err)
		require.NoError(t, release(ctx, shop))
		written, err := sb.Kubectl(ctx, "get", "-n", shop.Namespace, resource, "shop", "-o", "jsonpath={.spec}{.metadata.annotations}")
		require.NoError(t, err)
		assert.Equal(t, withoutDigests(foretold), withoutDigests(written))
		companions, err := shop.Companions(ctx)
		require.NoError(t, err)
		require.Len(t, companions, 1)
		assert.Equal(t, writes[0].Object.Name, companions[0].GetName())
	})
}

func TestAMinionsMasterIsFoundInAnotherNamespace(t *testing.T) {
	t.Parallel()
	sb.NeedRealNIC(t, "mergeable Ingresses")
	ctx := t.Context()
	const rule = "deny 192.0.2.1;"
	shop := newShop(t, scenario.Ingress, 50)
	shop.Ingress.Annotations["nginx.org/mergeable-ingress-type"] = "minion"
	require.NoError(t, sb.Apply(ctx, sb.Namespace(t), `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: master, annotations: {nginx.org/mergeable-ingress-type: master, nginx.org/location-snippets: "`+rule+`"}}
spec: {ingressClassName: `+sb.NIC.Class+`, rules: [{host: `+shop.Host+`}]}`))
	require.NoError(t, shop.Deploy(ctx))
	assert.Contains(t, expect(t, 0, "check", "-n", shop.Namespace, "shop"), rule)

	require.NoError(t, release(ctx, shop))
	require.NoError(t, shop.Target().Measure(ctx, 200).CheckShare("v2", 0.5))
	assert.Contains(t, expect(t, 0, "status", "-n", shop.Namespace, "shop"), shop.Host+"/  has a block of 50%")
	tenant := run(t, "status", "-n", shop.Namespace, "shop", asTenant(t, shop.Namespace))
	assert.Equal(t, 0, tenant.code, "a master that cannot be seen is not missing")
	assert.Contains(t, tenant.errs, "list ingresses")
}

// A second installation is described, and none of it runs.
func TestCheckNamesWhatAnInstallationLacks(t *testing.T) {
	t.Parallel()
	namespace := sb.Namespace(t)
	const deployment = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {app.kubernetes.io/name: NAME}}
spec:
  replicas: 0
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: main, image: none, args: [--nic-namespace, elsewhere]}]}`
	require.NoError(t, sb.Apply(t.Context(), namespace, `
apiVersion: v1
kind: ConfigMap
metadata: {name: argo-rollouts-config}
data: {trafficRouterPlugins: "- name: other/plugin"}`+
		strings.ReplaceAll(deployment, "NAME", "argo-rollouts")+strings.ReplaceAll(deployment, "NAME", "nic-rollouts-controller")))

	out := expect(t, 1, "check", "-n", namespace, "--argo-namespace", namespace, "--controller-namespace", namespace)
	for _, finding := range []string{
		"does not list nic-rollouts/router",
		"argo-rollouts) has no ready pod",
		"The plugin (ServiceAccount " + namespace + "/default) may not create/patch events in " + namespace,
		"The controller (ServiceAccount " + namespace + "/default) may not ",
		"No controller holds the Lease",
		"No pod of NIC runs in namespace elsewhere",
	} {
		assert.Contains(t, out, finding)
	}

	for args, finding := range map[string]string{
		"--log-level, debug, --namespace=other": "is limited to namespace other",
		"--namspace=other":                      "args with which it cannot start (flag provided but not defined: -namspace)",
	} {
		_, err := sb.Kubectl(t.Context(), "-n", namespace, "patch", "configmap", "argo-rollouts-config", "-p",
			`{"data": {"trafficRouterPlugins": "- {name: nic-rollouts/router, args: [`+args+`]}"}}`)
		require.NoError(t, err)
		assert.Contains(t, expect(t, 1, "check", "-n", namespace, "--argo-namespace", namespace), finding)
	}
}

// digests are the parts of a block that depend on its object's version, or on a release that is yet to start.
var digests = regexp.MustCompile(`[0-9a-f]{16}|[0-9a-f]{8}"|'release':'\w+'`)

func withoutDigests(text string) string { return digests.ReplaceAllString(text, "") }

func save(t *testing.T, manifests string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manifests.yaml")
	require.NoError(t, os.WriteFile(path, []byte(manifests), 0o600))
	return path
}
