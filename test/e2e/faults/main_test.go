// Package faults_test stages, one by one, the faults that chance should not be left to find.
package faults_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

var sb *sandbox.Sandbox

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(sandbox.Run(sandbox.Options{}, func(s *sandbox.Sandbox) int { sb = s; return m.Run() }))
}

// kinds returns those that this NIC serves, for a test that strikes them all with one fault.
func kinds(t *testing.T) []scenario.Kind {
	t.Helper()
	if !sb.HasCRDs() {
		t.Log("skipping VirtualServers: this NIC has no custom resources")
		return []scenario.Kind{scenario.Ingress}
	}
	return scenario.Kinds()
}

// ownNIC gives a test an installation to disturb.
func ownNIC(t *testing.T, class string, replicas int) *sandbox.Installation {
	t.Helper()
	nic, err := sb.InstallNIC(t.Context(), sandbox.NICOptions{Class: strings.ToLower(class), Replicas: replicas})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, nic.Remove(context.Background())) })
	return nic
}

// splitShop returns a shop whose release of v2 has paused at 20%, and will go on to next.
func splitShop(t *testing.T, nic *sandbox.Installation, kind scenario.Kind, next int32) *scenario.Shop {
	t.Helper()
	shop := scenario.NewShop(sb, nic, kind, sb.Namespace(t), "shop", app.Steps(20, next)...)
	toFirstPause(t, shop)
	return shop
}

// toFirstPause deploys shops side by side, and releases v2 as far as the first weight.
func toFirstPause(t *testing.T, shops ...*scenario.Shop) {
	t.Helper()
	ctx := t.Context()
	for _, shop := range shops {
		require.NoError(t, shop.Create(ctx))
	}
	for _, shop := range shops {
		require.NoError(t, shop.WaitHealthy(ctx))
		require.NoError(t, shop.SetImage(ctx, "v2"))
	}
	for _, shop := range shops {
		require.NoError(t, shop.WaitStep(ctx, 1))
	}
}

// requireShare sends enough requests to tell 20% from 0% and from 50%.
func requireShare(t *testing.T, shop *scenario.Shop, weight int32) {
	t.Helper()
	require.NoError(t, shop.Target().Measure(t.Context(), 300).CheckShare("v2", float64(weight)/100))
}

// requireGoesOn takes a splitShop to its next weight.
func requireGoesOn(t *testing.T, shop *scenario.Shop, next int32) {
	t.Helper()
	require.NoError(t, shop.Promote(t.Context()))
	require.NoError(t, shop.WaitStep(t.Context(), 3))
	requireShare(t, shop, next)
}

// waitRecord waits until the journal's latest outcome is of this kind, and its line holds text.
func waitRecord(t *testing.T, shop *scenario.Shop, kind journal.Kind, text string) (state journal.State) {
	t.Helper()
	require.NoError(t, poll.Until(t.Context(), fmt.Sprintf("the journal of %s to say %s %s", shop, kind, text), func(ctx context.Context) error {
		records, err := shop.Records(ctx)
		if state = journal.Replay(records); err == nil && (state.Outcome == nil || state.Outcome.Kind != kind || !strings.Contains(state.Outcome.String(), text)) {
			return fmt.Errorf("it ends with %v", records[max(0, len(records)-3):])
		}
		return err
	}))
	return state
}

// requireAborted waits until weight 0 is verified and the route is as its user wrote it.
func requireAborted(t *testing.T, shop *scenario.Shop) {
	t.Helper()
	assert.Equal(t, journal.ReasonAbort, waitRecord(t, shop, journal.Restored, "").Latest.Intent.Reason)
	require.NoError(t, shop.WaitRestored(t.Context()))
}

func requireEvent(t *testing.T, shop *scenario.Shop, text string) {
	t.Helper()
	_, err := shop.WaitEvent(t.Context(), text)
	require.NoError(t, err)
}

// routeVersion changes with every write to the shop's route.
func routeVersion(t *testing.T, shop *scenario.Shop) string {
	t.Helper()
	route, err := shop.GetRoute(t.Context())
	require.NoError(t, err)
	return route.GetResourceVersion()
}
