package writers_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// writer is a command that writes a manifest. It reads that from its standard input.
type writer string

const (
	helm = "helm upgrade --install shop test/e2e/writers/testdata/chart --set-file manifest=-"

	clientApply writer = "kubectl apply -f -"
	serverApply writer = "kubectl apply -f - --server-side"
	forcedApply writer = "kubectl apply -f - --server-side --force-conflicts"
	replace     writer = "kubectl replace -f -"
	helmServer  writer = helm + " --server-side=true"
	helmClient  writer = helm + " --server-side=false"
)

func (w writer) write(t *testing.T, u *user) {
	t.Helper()
	words := strings.Fields(string(w) + " --namespace " + u.Namespace)
	cmd := sb.Command(t.Context(), words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(u.manifest(t))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", w, out)
}

// removesSplit tells whether the writer, given an edit, overwrites the field that holds the block.
func (w writer) removesSplit(u *user) bool {
	return w == replace || u.Snippet || u.Kind != scenario.Ingress
}

// patchList replaces one list of the spec with the manifest's.
func (u *user) patchList(t *testing.T, name string) {
	t.Helper()
	list, _, err := unstructured.NestedSlice(u.object(t).Object, "spec", name)
	require.NoError(t, err)
	patch, err := json.Marshal(map[string]map[string][]any{"spec": {name: list}})
	require.NoError(t, err)
	_, err = u.Routes().Patch(t.Context(), u.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "patcher"})
	require.NoError(t, err)
}

const challenge = "/.well-known/acme-challenge/token"

// solve does what cert-manager does to a route that it edits in place: it reads the
// object, puts a path to its solver first, and updates it. Then it awaits the solver's answer.
func (u *user) solve(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, sb.Apply(ctx, u.Namespace, `---
{apiVersion: v1, kind: Service, metadata: {name: solver}, spec: {selector: {app: solver}, ports: [{port: 8089}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: solver, labels: {app: solver}}
spec: {containers: [{name: solver, image: "acme:solver", ports: [{containerPort: 8089}]}]}`))
	edit := `[{"op":"add","path":"/spec/rules/0/http/paths/0","value":{"path":"` + challenge + `","pathType":"Exact",
		"backend":{"service":{"name":"solver","port":{"number":8089}}}}}]`
	if u.Kind != scenario.Ingress {
		edit = `[{"op":"add","path":"/spec/upstreams/0","value":{"name":"solver","service":"solver","port":8089}},
			{"op":"add","path":"/spec/` + u.Kind.RoutesField() + `/0","value":{"path":"` + challenge + `","action":{"pass":"solver"}}}]`
	}
	require.NoError(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		edited, err := u.Routes().Patch(ctx, u.Name, types.JSONPatchType, []byte(edit), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "cert-manager"})
		if err == nil {
			_, err = u.Routes().Update(ctx, edited, metav1.UpdateOptions{FieldManager: "cert-manager"})
		}
		return err
	}))
	require.NoError(t, poll.Until(ctx, "the solver to answer", func(ctx context.Context) error {
		results := u.NIC.Target(u.Host, challenge).Measure(ctx, 30)
		require.Empty(t, results.From("v2"), "a challenge has gone to the canary")
		return results.CheckShare("solver", 1)
	}))
}
