package kubectl_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/status"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// It stops the controllers, and so is not parallel.
func TestRestore(t *testing.T) {
	ctx := t.Context()
	shops := map[scenario.Kind]*scenario.Shop{}
	for _, kind := range scenario.Kinds() {
		if kind == scenario.Ingress || sb.HasCRDs() {
			shops[kind] = newShop(t, kind, 50)
		}
	}
	host := newShop(t, scenario.Ingress, 50)
	guest := scenario.NewShop(sb, sb.NIC, scenario.Ingress, host.Namespace, "cart", app.Steps(50)...)
	guest.ShareIngress(host.App, "/cart")
	var group errgroup.Group
	for _, shop := range shops {
		group.Go(func() error { return toMidSplit(ctx, shop) })
	}
	group.Go(func() error { return toMidSplit(ctx, host) })
	group.Go(func() error {
		if err := guest.App.Deploy(ctx); err != nil {
			return err
		}
		return release(ctx, guest)
	})
	require.NoError(t, group.Wait())

	t.Run("tells of a running controller", func(t *testing.T) {
		shop := shops[scenario.Ingress]
		assert.Contains(t, expect(t, 1, "restore", "-n", shop.Namespace, "shop", "--dry-run"), "will put the split of 50% back")
		assert.Contains(t, expect(t, 1, "restore", "-n", shop.Namespace, "shop", "--pause=1s"), "stop the controller first")
		awaitStatus(t, shop, func(r status.Rollout) bool { return r.State == status.Verified })
	})

	for _, controller := range sb.Controllers() {
		require.NoError(t, controller.Terminate(ctx))
		defer func() { assert.NoError(t, controller.Start(ctx)) }()
	}
	awaitOutput(t, "NoLeader", "status", "-n", host.Namespace)
	t.Run("with no controller", func(t *testing.T) {
		scenario.ForEachKind(t, sb, func(t *testing.T, kind scenario.Kind) { dropsNoRequest(t, shops[kind]) })
		t.Run("shared Ingress", func(t *testing.T) {
			t.Parallel()
			sparesTheOtherRollout(t, host, guest)
		})
	})
}

func toMidSplit(ctx context.Context, shop *scenario.Shop) error {
	if err := shop.Deploy(ctx); err != nil {
		return err
	}
	return release(ctx, shop)
}

func dropsNoRequest(t *testing.T, shop *scenario.Shop) {
	t.Helper()
	ctx := t.Context()
	traffic := shop.Target().Start(ctx, 100)
	assert.Contains(t, expect(t, 0, "restore", "-n", shop.Namespace, "shop", "--dry-run"), "planned  delete companion")
	require.NoError(t, shop.Target().Measure(ctx, 200).CheckShare("v2", 0.5))

	assert.Regexp(t, "(?s)remove block.*delete companion.*still asks for 50%", expect(t, 0, "restore", "-n", shop.Namespace, "shop"))
	require.NoError(t, shop.WaitRestored(ctx))
	require.NoError(t, shop.Target().WaitServing(ctx, "v1"))
	require.NoError(t, shop.Target().Measure(ctx, 200).CheckShare("v2", 0))
	require.NoError(t, traffic.Stop().Err())
	assert.Contains(t, expect(t, 0, "restore", "-n", shop.Namespace, "shop"), "Nothing to restore")

	assert.Regexp(t, "(?s)served +unknown +was 50%.*RouteDiffers.*NoLeader", expect(t, 1, "status", "-n", shop.Namespace))
}

func sparesTheOtherRollout(t *testing.T, host, guest *scenario.Shop) {
	t.Helper()
	ctx := t.Context()
	tenant := asTenant(t, host.Namespace)
	assert.Contains(t, expect(t, 1, "restore", "-n", host.Namespace, "shop", tenant), "also has the block of Rollout cart")

	for _, pod := range host.Pods("v1") {
		require.NoError(t, pod.SetReady(ctx, false))
	}
	awaitOutput(t, "has no ready pod", "restore", "-n", host.Namespace, "shop", "--dry-run")
	assert.NotContains(t, expect(t, 1, "restore", "-n", host.Namespace, "shop"), "remove block")

	expect(t, 0, "restore", "-n", host.Namespace, "shop", "--force", "--pause=0s")
	require.NoError(t, guest.Target().Measure(ctx, 200).CheckShare("v2", 0.5))
	expect(t, 0, "restore", "-n", host.Namespace, "--all", "--pause=0s", tenant)
	require.NoError(t, host.WaitRestored(ctx))
	require.NoError(t, guest.Target().WaitServing(ctx, "v1"))
}
