package writers_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

const (
	// The controller writes six times freely, and then after 0.25 s, 0.5 s and so on.
	fight      = 2 * time.Second
	maxReverts = 12
)

// hasSplit tells whether the route's snippets or upstreams hold anything of the product's.
func (u *user) hasSplit(ctx context.Context) (bool, error) {
	live, err := u.GetRoute(ctx)
	if err != nil {
		return false, err
	}
	upstreams, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "upstreams")
	text, err := json.Marshal(upstreams)
	return strings.Contains(string(text)+live.GetAnnotations()["nginx.org/location-snippets"], "nic-rollouts"), err
}

// keepReverting reverts the split whenever it appears, until the fight is over and
// the journal knows of it. It returns how often that was.
func (u *user) keepReverting(t *testing.T, revert func()) (reverts int) {
	t.Helper()
	ctx := t.Context()
	end := time.Now().Add(fight)
	for range time.Tick(10 * time.Millisecond) {
		split, err := u.hasSplit(ctx)
		require.NoError(t, err)
		if split {
			revert()
			reverts++
		}
		require.LessOrEqual(t, reverts, maxReverts)
		if time.Now().After(end) {
			records, err := u.Records(ctx)
			require.NoError(t, err)
			if records[len(records)-1].Outcome.Reason == "SplitReverted" {
				return reverts
			}
			require.Less(t, time.Since(end), poll.Timeout, "the journal never told of the fight")
		}
	}
	return reverts
}

// It counts the reloads of the whole sandbox, so it is not parallel.
func TestAWriterThatKeepsRevertingIsNamedAndCausesFewReloads(t *testing.T) {
	for _, kind := range scenario.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			if kind != scenario.Ingress {
				sb.NeedCRDs(t)
			}
			u := newUser(t, kind)
			ctx := t.Context()
			u.Snippet = true
			u.toMidSplit(t, clientApply)
			before, err := sb.NIC.Reloads(ctx)
			require.NoError(t, err)
			traffic, manifest := u.Target().Start(ctx, 50), u.object(t)

			reverts := u.keepReverting(t, func() {
				_, err := u.Routes().Apply(ctx, u.Name, manifest, metav1.ApplyOptions{FieldManager: "gitops", Force: true})
				require.NoError(t, err)
			})
			after, err := sb.NIC.Reloads(ctx)
			require.NoError(t, err)
			t.Logf("%d reverts, %d reloads", reverts, after.Total()-before.Total())
			assert.LessOrEqual(t, after.Total()-before.Total(), 2*maxReverts+2)
			event, err := u.WaitEvent(ctx, "SplitReverted")
			require.NoError(t, err)
			assert.Contains(t, event.Message, "by gitops")

			_, err = u.WaitOutcome(ctx, journal.Verified)
			require.NoError(t, err)
			u.requireSplit(t)
			require.NoError(t, traffic.Stop().Err())
		})
	}
}
