package writers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/ingress/virtualserver"
	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// A VirtualServer's block lies in two lists, and these tests replace one of them.

func forEachHolder(t *testing.T, run func(t *testing.T, u *user)) {
	t.Helper()
	t.Parallel()
	sb.NeedCRDs(t)
	for _, kind := range slices.DeleteFunc(scenario.Kinds(), func(kind scenario.Kind) bool { return kind == scenario.Ingress }) {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			run(t, newUser(t, kind))
		})
	}
}

func (u *user) torn(spec virtualserver.Spec) bool {
	return virtualserver.Torn(split.Object{Kind: string(u.Kind), Namespace: u.Namespace, Name: u.Name}, spec, u.Name)
}

// versions returns every spec that the route object has from now on, however briefly.
func (u *user) versions(t *testing.T) iter.Seq[virtualserver.Spec] {
	t.Helper()
	watcher, err := u.Routes().Watch(t.Context(), metav1.ListOptions{
		FieldSelector: "metadata.name=" + u.Name, TimeoutSeconds: new(int64(poll.Timeout.Seconds())),
	})
	require.NoError(t, err)
	t.Cleanup(watcher.Stop)
	return func(yield func(virtualserver.Spec) bool) {
		for event := range watcher.ResultChan() {
			live, ok := event.Object.(*unstructured.Unstructured)
			require.True(t, ok, event.Object)
			text, err := json.Marshal(live.Object["spec"])
			require.NoError(t, err)
			spec, err := virtualserver.Parse(text)
			require.NoError(t, err)
			if !yield(spec) {
				return
			}
		}
		require.Fail(t, "no version of the route object was the awaited one")
	}
}

func TestReplacingOnlyTheRoutesFailsNoRequest(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		u.toMidSplit(t, clientApply)
		mark, traffic := u.mark(t), u.Target().Start(t.Context(), 50)

		u.Revision++
		u.patchList(t, u.Kind.RoutesField())
		u.waitBack(t, mark)
		u.requireSplit(t)
		require.NoError(t, traffic.Stop().Err())
		u.finish(t)
	})
}

func TestReplacingOnlyTheUpstreamsIsMended(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		u.toMidSplit(t, helmClient)
		mark, traffic := u.mark(t), u.Target().Start(t.Context(), 50)
		versions := u.versions(t)

		u.Timeout++
		helmClient.write(t, u)
		for spec := range versions {
			if u.torn(spec) {
				break
			}
		}
		u.waitBack(t, mark)
		t.Logf("%d requests failed, at 50 a second", len(traffic.Stop().Failed()))
		u.requireSplit(t)
		u.finish(t)
	})
}

func TestWithKeepUpstreamsReplacingOnlyTheUpstreamsFailsNoRequest(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		_, err := sb.Kubectl(t.Context(), "label", "namespace", u.Namespace, "keep-upstreams=true")
		require.NoError(t, err)
		u.toMidSplit(t, helmClient)
		traffic, versions := u.Target().Start(t.Context(), 50), u.versions(t)

		u.Timeout++
		helmClient.write(t, u)
		for spec := range versions {
			require.False(t, u.torn(spec))
			if bytes.Count(spec.JSON(), fmt.Appendf(nil, `"read-timeout":"%ds"`, u.Timeout)) == 2 {
				break // The canary's upstream has the edit too.
			}
		}
		u.requireSplit(t)
		u.finish(t)
		require.NoError(t, traffic.Stop().Err())
	})
}

func TestReplacingOnlyTheUpstreamsOfOwnSplitsFailsNoRequest(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		u.OwnSplits = true
		u.toMidSplit(t, clientApply)
		traffic := u.Target().Start(t.Context(), 50)

		u.Timeout++
		u.patchList(t, "upstreams")
		u.requireSplit(t)
		u.finish(t)
		require.NoError(t, traffic.Stop().Err())
	})
}

func TestAnActionPatchedInBesideTheSplitsSurvives(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		u.toMidSplit(t, clientApply)
		mark := u.mark(t)

		_, err := sb.Kubectl(t.Context(), "-n", u.Namespace, "patch", string(u.Kind), u.Name, "--type=json", "-p", `[{"op":"add","path":"/spec/`+
			u.Kind.RoutesField()+`/0/action","value":{"proxy":{"upstream":"app","responseHeaders":{"add":[{"name":"X-Patched","value":"yes"}]}}}}]`)
		require.NoError(t, err)
		u.waitBack(t, mark)
		u.requireSplit(t)
		answer, err := u.Target().Do(t.Context())
		require.NoError(t, err)
		require.Equal(t, "yes", answer.Header.Get("X-Patched"))
	})
}

func TestUpstreamsAreMendedWithoutAJournal(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		ctx := t.Context()
		u.toMidSplit(t, clientApply)
		// A journal of a format yet to come is neither followed nor rebuilt.
		_, err := sb.Kubectl(ctx, "-n", u.Namespace, "patch", "configmap", journal.Name(u.Name), "-p", `{"data":{"format":"999"}}`)
		require.NoError(t, err)
		_, err = u.WaitEvent(ctx, "JournalUnreadable")
		require.NoError(t, err)

		u.patchList(t, "upstreams")
		require.NoError(t, poll.Until(ctx, "the canary's upstream to be back", func(ctx context.Context) error {
			if whole, err := u.hasSplit(ctx); !whole {
				return errors.Join(err, errors.New("it is missing"))
			}
			return nil
		}))
		u.requireSplit(t)
	})
}

func TestBackingOffLeavesNoVirtualServerInvalid(t *testing.T) {
	forEachHolder(t, func(t *testing.T, u *user) {
		u.toMidSplit(t, clientApply)

		// The first waits may be over before the controller gets to write, so revert until one is not.
		for spec := range u.versions(t) {
			if spec.AllRoutes()[0].Splits == nil { // The reverts never touch the routes.
				break
			}
			if len(spec.Upstreams) > 1 {
				u.patchList(t, "upstreams")
			}
		}
		_, err := u.WaitOutcome(t.Context(), journal.Verified)
		require.NoError(t, err)
		u.requireSplit(t)
	})
}
