package faults_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/chaos/fault"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// holdPlugin keeps the plugin from mending the shop's journal, so that the controller has to face it.
func holdPlugin(t *testing.T, shop *scenario.Shop) (release func()) {
	t.Helper()
	release = sb.Proxy.Intercept(func(call *apiproxy.Call) {
		if call.Client == apiproxy.Plugin && call.Namespace == shop.Namespace && call.Resource == "configmaps" && call.IsWrite() {
			call.Refuse(http.StatusServiceUnavailable)
		}
	})
	t.Cleanup(release)
	return release
}

func TestALostJournalIsRebuiltAndTrafficStays(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		tamper fault.Tampering // nil deletes the journal
		event  string
	}{
		"deleted":   {nil, "JournalMissing"},
		"truncated": {fault.Truncate, "edited or cut short"},
		"edited":    {fault.Edit, "edited or cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, shop := t.Context(), splitShop(t, sb.NIC, scenario.Ingress, 50)
			before, release := routeVersion(t, shop), holdPlugin(t, shop)
			if test.tamper == nil {
				require.NoError(t, fault.DeleteJournal(ctx, sb, shop))
			} else {
				require.NoError(t, fault.Tamper(ctx, sb, shop, test.tamper))
			}
			requireEvent(t, shop, test.event)
			requireShare(t, shop, 20)

			release()
			requireEvent(t, shop, "JournalRebuilt")
			assert.EqualValues(t, 20, waitRecord(t, shop, journal.Verified, "").Latest.Intent.Canary.Weight)
			assert.Equal(t, before, routeVersion(t, shop))
			requireGoesOn(t, shop, 50)
		})
	}
}

func TestAJournalOfANewerFormatStallsItsRolloutAlone(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	shop, neighbour := splitShop(t, sb.NIC, scenario.Ingress, 50), splitShop(t, sb.NIC, scenario.Ingress, 50)
	require.NoError(t, fault.Tamper(ctx, sb, shop, fault.Upgrade))
	upgraded, err := shop.Journal(ctx)
	require.NoError(t, err)

	requireEvent(t, shop, "Upgrade nic-rollouts, or delete the ConfigMap")
	requireGoesOn(t, neighbour, 50)
	requireShare(t, shop, 20)
	live, err := shop.Journal(ctx)
	require.NoError(t, err)
	assert.Equal(t, upgraded.Data, live.Data)

	require.NoError(t, fault.DeleteJournal(ctx, sb, shop))
	waitRecord(t, shop, journal.Verified, "")
	requireGoesOn(t, shop, 50)
}

func TestAForgedIntentReachesNoOtherRoute(t *testing.T) {
	t.Parallel()
	scenario.ForEachKind(t, sb, func(t *testing.T, kind scenario.Kind) {
		ctx, shop := t.Context(), splitShop(t, sb.NIC, kind, 50)
		// The victim leads to the same Service, so that only the Rollout's word stands in the way.
		require.NoError(t, shop.CopyRoute(ctx, "victim", "victim."+shop.Host))
		before, release := routeVersion(t, shop), holdPlugin(t, shop)

		require.NoError(t, fault.Tamper(ctx, sb, shop, fault.Forge("victim", 100)))
		waitRecord(t, shop, journal.Rejected, "IntentNotGranted")
		requireShare(t, shop, 20)
		require.NoError(t, sb.NIC.Target("victim."+shop.Host, "/").WaitServing(ctx, app.FirstVersion))

		release()
		requireEvent(t, shop, "JournalRebuilt")
		assert.EqualValues(t, 20, waitRecord(t, shop, journal.Verified, "").Latest.Intent.Canary.Weight)
		assert.Equal(t, before, routeVersion(t, shop))
		assert.Empty(t, sb.Proxy.Requests(func(r apiproxy.Request) bool { return r.Namespace == shop.Namespace && r.Name == "victim" }))
	})
}

// Whoever may write the journal can move the Rollout's own weight, but only until the plugin sees it.
func TestAForgedWeightGivesWayToArgos(t *testing.T) {
	t.Parallel()
	ctx, shop := t.Context(), splitShop(t, sb.NIC, scenario.Ingress, 50)
	require.NoError(t, fault.Tamper(ctx, sb, shop, fault.Forge(shop.Name, 100)))
	requireEvent(t, shop, "an intent that Argo did not ask for")
	assert.EqualValues(t, 20, waitRecord(t, shop, journal.Verified, "").Latest.Intent.Canary.Weight)
	requireShare(t, shop, 20)
}

// It stops Argo, so it is not parallel.
func TestObjectsRestoredFromABackupAreVerifiedAnew(t *testing.T) {
	for _, kind := range kinds(t) {
		t.Run(string(kind), func(t *testing.T) {
			ctx, shop := t.Context(), splitShop(t, sb.NIC, kind, 50)
			old := waitRecord(t, shop, journal.Verified, "")
			require.NoError(t, fault.RestoreFromBackup(ctx, sb, shop))

			requireEvent(t, shop, "earlier outcomes prove nothing")
			assert.Greater(t, waitRecord(t, shop, journal.Verified, "").Proof.Seq, old.Seq)
			requireShare(t, shop, 20)
			records, err := shop.Records(ctx)
			require.NoError(t, err)
			assert.True(t, slices.ContainsFunc(records, func(r journal.Record) bool { return r.Kind == journal.Reset }))

			require.NoError(t, shop.Abort(ctx))
			requireAborted(t, shop)
		})
	}
}
