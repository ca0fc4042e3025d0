package writers_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

const weight = 50

var manifests = template.Must(template.ParseGlob("testdata/*.yaml"))

// user keeps the manifest of a shop's route, and edits it.
type user struct {
	*scenario.Shop
	// Snippet gives the route location snippets, and OwnSplits a VirtualServer splits, of the user's.
	Snippet, OwnSplits bool
	// Revision shows in a path and in the snippet, and Timeout in the upstream's settings.
	Revision, Timeout int
}

func newUser(t *testing.T, kind scenario.Kind) *user {
	t.Helper()
	shop := scenario.NewShop(sb, sb.NIC, kind, sb.Namespace(t), "shop", app.Steps(weight)...)
	shop.Ingress, shop.Virtual, shop.Rollout.Spec.Replicas = nil, nil, new(int32(1))
	shop.Path = "/always"
	return &user{Shop: shop, Revision: 1, Timeout: 61}
}

func (u *user) edit() { u.Revision, u.Timeout = u.Revision+1, u.Timeout+1 }

// Paths returns the path that every revision has, and this revision's own.
func (u *user) Paths() []string { return []string{u.Path, fmt.Sprint("/revision-", u.Revision)} }

func (u *user) manifest(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, manifests.ExecuteTemplate(&text, strings.ToLower(string(u.Kind.Server()))+".yaml", u))
	return text.String()
}

func (u *user) object(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(u.manifest(t)), object))
	return object
}

// toMidSplit has a writer create the route, and starts a release.
func (u *user) toMidSplit(t *testing.T, creator writer) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, u.App.Create(ctx))
	require.NoError(t, u.Delegate(ctx, u.Name, u.Host))
	creator.write(t, u)
	require.NoError(t, u.WaitHealthy(ctx))
	require.NoError(t, u.SetImage(ctx, "v2"))
	require.NoError(t, u.WaitStep(ctx, 1))
}

// mark returns the number of the journal's last record.
func (u *user) mark(t *testing.T) int64 {
	t.Helper()
	records, err := u.Records(t.Context())
	require.NoError(t, err)
	return records[len(records)-1].Seq
}

// waitBack waits until the journal has a drift after a mark, and ends with the
// split verified again. It returns the time between the two.
func (u *user) waitBack(t *testing.T, mark int64) (took time.Duration) {
	t.Helper()
	require.NoError(t, poll.Until(t.Context(), "the split of "+u.String()+" to drift and come back", func(ctx context.Context) error {
		records, err := u.Records(ctx)
		if err != nil {
			return err
		}
		drift := slices.IndexFunc(records, func(r journal.Record) bool { return r.Seq > mark && r.Kind == journal.Drifted })
		last := records[len(records)-1]
		if drift < 0 || last.Kind != journal.Verified {
			return fmt.Errorf("the journal ends with %v", last)
		}
		took = last.Time.Sub(records[drift].Time)
		return nil
	}))
	return took
}

// requireSplit waits until both versions serve the latest revision's path, under
// its snippet, and measures the share there.
func (u *user) requireSplit(t *testing.T) {
	t.Helper()
	target := u.NIC.Target(u.Host, u.Paths()[1])
	seen := map[string]bool{}
	require.NoError(t, poll.Until(t.Context(), "both versions to serve "+target.Path, func(ctx context.Context) error {
		answer, err := target.Do(ctx)
		if err == nil && (!u.Snippet || answer.Header.Get("X-Revision") == fmt.Sprint(u.Revision)) {
			seen[answer.Version] = true
		}
		if !seen["v1"] || !seen["v2"] {
			return errors.Join(err, fmt.Errorf("it was served by %v", seen))
		}
		// Old workers, which lack the path, may still be answering.
		return target.Measure(ctx, 100).CheckShare("v2", weight/100.0)
	}))
}

// finish promotes the release, and waits until the route is as the manifest has it.
func (u *user) finish(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, u.Promote(ctx))
	require.NoError(t, u.WaitHealthy(ctx))
	_, err := u.WaitOutcome(ctx, journal.Restored)
	require.NoError(t, err)
	u.requireAsWritten(t)
}

func (u *user) requireAsWritten(t *testing.T) {
	t.Helper()
	live, err := u.GetRoute(t.Context())
	require.NoError(t, err)
	annotations, labels := live.GetAnnotations(), live.GetLabels()
	assert.NotContains(t, annotations[corev1.LastAppliedConfigAnnotation], "resourceVersion")
	maps.DeleteFunc(annotations, func(name, _ string) bool {
		return name == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(name, "meta.helm.sh/")
	})
	delete(labels, "app.kubernetes.io/managed-by")
	live.SetAnnotations(annotations)
	live.SetLabels(labels)
	require.NoError(t, scenario.SameContent(u.object(t), live))
}
