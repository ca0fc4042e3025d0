package install_test

import (
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
)

const installCommands = `
	kubectl apply -k dist/deploy/kustomize
	dist/deploy/argo-plugin.sh add`

func TestUpgradeAndUninstallInMidSplitDropNothing(t *testing.T) {
	ctx, d := t.Context(), borrowCluster(t)
	pristineArgo := liveArgo(t).Spec.Template.Spec
	d.write("files/other", "Argo downloads this, and never starts it.")
	other := pluginEntry{Name: "example/other", Location: serve(t, d.path("files")) + "/other"}
	listPlugins(t, other)
	expectNoRefusals := watchRefusals(t)

	t.Log("install")
	d.enable("snippet-policy")
	d.enable("network-policy")
	d.run(installCommands)
	assert.Equal(t, []pluginEntry{other, ourEntry}, d.listedPlugins())
	shop := app.New(sb, sb.Namespace(t), "shop", app.Steps(50, 80)...)
	shop.Ingress.Annotations = map[string]string{locationSnippets.key: "gzip on;"}
	cart := app.New(sb, shop.Namespace, "cart", app.Steps(50)...)
	cart.ShareIngress(shop, "/cart")
	deployAsAuthor(t, d, shop)
	startSplit(t, cart)
	require.NoError(t, shop.SetImage(ctx, "v2"))
	expectSplit(t, shop, 1, 50)
	d.run("kubectl nic-rollouts check -n " + shop.Namespace + " shop")
	traffic := shop.Target().Start(ctx, 50)
	defer traffic.Stop()

	t.Log("upgrade")
	const next = "registry.example.com/platform/nic-rollouts:next"
	for _, manifest := range []string{"base/controller.yaml", "components/argo-plugin/init-container.yaml"} {
		d.edit("dist/deploy/kustomize/"+manifest, "image: .*", "image: "+next)
	}
	d.run(installCommands)
	d.awaitDeployments()
	assert.Equal(t, next, liveArgo(t).Spec.Template.Spec.InitContainers[0].Image)
	assert.Equal(t, []pluginEntry{other, ourEntry}, d.listedPlugins())
	require.NoError(t, traffic.Results().CheckShare("v2", 0.5))
	tenantKeepsControl(t, d, shop)
	require.NoError(t, shop.Promote(ctx))
	expectSplit(t, shop, 3, 80)
	expectNoRefusals()

	t.Log("uninstall")
	d.run("kubectl -n nic-rollouts delete deployment nic-rollouts-controller --cascade=foreground")
	require.NoError(t, shop.Target().Measure(ctx, 400).CheckShare("v2", 0.8))
	d.run("kubectl nic-rollouts restore --all -A")
	for _, each := range []*app.App{shop, cart} {
		require.NoError(t, each.Target().WaitServing(ctx, "v1"))
		require.NoError(t, each.Update(ctx, func(r *v1alpha1.Rollout) { r.Spec.Strategy.Canary.TrafficRouting = nil }))
	}
	d.run(`
		dist/deploy/argo-plugin.sh remove
		kubectl delete -k dist/deploy/kustomize --ignore-not-found
		kubectl delete configmaps -A -l nic-rollouts/journal`)

	require.NoError(t, traffic.Stop().Err())
	ingress, err := shop.GetIngress(ctx)
	require.NoError(t, err)
	assert.Equal(t, shop.Ingress.Annotations, ingress.Annotations)
	assert.Empty(t, companions(t, shop))
	assert.Equal(t, []pluginEntry{other}, d.listedPlugins())
	assert.Equal(t, pristineArgo, liveArgo(t).Spec.Template.Spec)
}

func TestScriptLeavesAListThatItCannotExtend(t *testing.T) {
	d := borrowCluster(t)
	before := liveArgo(t).Generation
	d.run(`kubectl -n argo-rollouts patch configmap argo-rollouts-config -p '{"data": {"trafficRouterPlugins": "[{name: a/b}]"}}'`)

	out, err := d.try("dist/deploy/argo-plugin.sh add")
	require.Error(t, err)
	assert.Contains(t, out, "cannot append to trafficRouterPlugins")
	assert.Equal(t, []pluginEntry{{Name: "a/b"}}, d.listedPlugins())
	assert.Equal(t, before, liveArgo(t).Generation)
}

func TestScriptRemovesAnEntryWithItsArgs(t *testing.T) {
	d := borrowCluster(t)
	d.write("files/other", "Argo downloads this, and never starts it.")
	other := []pluginEntry{{Name: "example/other", Location: serve(t, d.path("files")) + "/other"}}
	ours := decode[corev1.ConfigMap](t, d.read("dist/deploy/kustomize/components/argo-plugin/entry.yaml")).Data["entry"]
	d.write("patch.yaml", encode(t, corev1.ConfigMap{Data: map[string]string{
		"trafficRouterPlugins": strings.TrimSpace(ours) + "\n  args:\n  - --log-level=debug\n" + encode(t, other),
	}}))
	d.run("kubectl -n argo-rollouts patch configmap argo-rollouts-config --patch-file patch.yaml")

	d.run("dist/deploy/argo-plugin.sh remove")
	assert.Equal(t, other, d.listedPlugins())
}
