package differential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// The versions that answer.
const (
	Stable = app.FirstVersion
	Canary = "v2"
	Other  = "other"
)

// Stage is a shape that is deployed. Its App has no Ingress of its own.
type Stage struct {
	*app.App
	Sandbox *sandbox.Sandbox

	shape      Shape
	namespaces []string
	expander   *strings.Replacer
	records    []record
	// written holds the objects that carry routes as they were at rest, by kind and name.
	written       map[string]*unstructured.Unstructured
	failedReloads int
}

const surroundings = `
{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: ca}, type: nginx.org/ca, stringData: {ca.crt: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: htpasswd}, type: nginx.org/htpasswd, stringData: {htpasswd: "user:{PLAIN}secret"}}
---
{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: other}, ports: [{name: http, port: 80, targetPort: 8080}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: other, labels: {app: other}}
spec: {containers: [{name: app, image: "shop:other", ports: [{containerPort: 8080}]}]}
`

// Deploy creates a shape, and waits until its Rollout is healthy at the first version.
func Deploy(t *testing.T, s *sandbox.Sandbox, nic *sandbox.Installation, shape Shape) *Stage {
	t.Helper()
	ctx := t.Context()
	stage := &Stage{App: app.New(s, s.Namespace(t), "shop", app.Steps(weights...)...), Sandbox: s, shape: shape}
	stage.UseNIC(nic)
	stage.Ingress, stage.Rollout.Spec.Replicas = nil, new(int32(1))
	stage.namespaces = []string{stage.Namespace}
	if strings.Contains(shape.Manifests, "<ns2>") {
		stage.namespaces = append(stage.namespaces, s.Namespace(t))
	}
	stage.expander = strings.NewReplacer("<host>", stage.Host, "<class>", nic.Class,
		"<ns>", stage.Namespace, "<ns2>", stage.namespaces[len(stage.namespaces)-1])
	stage.Route(stage.Expand(cmp.Or(shape.Plugin, `{"ingress":"shop"}`)))
	if shape.Prepare != nil {
		shape.Prepare(t, stage)
	}

	reloads, err := nic.Reloads(ctx)
	require.NoError(t, err)
	stage.failedReloads = reloads.Failed
	pair, err := s.CA.Issue("shop", stage.Host, "*."+stage.Host)
	require.NoError(t, err)
	for _, namespace := range stage.namespaces {
		require.NoError(t, s.Apply(ctx, namespace, "---"+fmt.Sprintf(surroundings, pair.CertPEM, pair.KeyPEM, s.CA.PEM)))
	}
	require.NoError(t, stage.Create(ctx))
	stage.Apply(t, shape.Manifests)
	require.NoError(t, stage.WaitHealthy(ctx))
	return stage
}

// Expand replaces <host> and the like.
func (s *Stage) Expand(text string) string { return s.expander.Replace(text) }

// Apply expands manifests and applies them, server-side.
func (s *Stage) Apply(t *testing.T, manifests string) {
	t.Helper()
	require.NoError(t, s.Sandbox.Apply(t.Context(), s.Namespace, s.Expand(manifests)))
}

// Record waits until every route answers as the shape says, and notes the answers and
// the objects as the ones to compare with. There must be no split.
func (s *Stage) Record(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	s.records = nil
	for i, route := range slices.Concat(s.shape.Split, s.shape.Siblings) {
		s.records = append(s.records, record{route: route, target: s.Aim(route), split: i < len(s.shape.Split)})
	}
	require.NoError(t, waitServed(ctx, s.records))
	require.NoError(t, s.eachRecord(func(r *record) error { return r.fill(ctx) }))
	var err error
	s.written, err = s.carriers(ctx)
	require.NoError(t, err)
}

// CheckUntouched says how the objects differ from those that Record saw. A companion is a difference.
func (s *Stage) CheckUntouched(ctx context.Context) error {
	live, err := s.carriers(ctx)
	for name, object := range live {
		if s.written[name] == nil {
			err = errors.Join(err, fmt.Errorf("%s is not the user's", name))
		} else if difference := scenario.SameContent(s.written[name], object); difference != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, difference))
		}
	}
	if len(live) < len(s.written) {
		err = errors.Join(err, fmt.Errorf("%d of %d objects are left", len(live), len(s.written)))
	}
	return err
}

// WaitRestored waits until CheckUntouched finds nothing.
func (s *Stage) WaitRestored(ctx context.Context) error {
	return poll.Until(ctx, "the routes of "+s.String()+" to be restored", s.CheckUntouched)
}

// CheckAccepted returns an error if a reload has failed since Deploy, or NIC has rejected a companion.
func (s *Stage) CheckAccepted(ctx context.Context) error {
	reloads, err := s.NIC.Reloads(ctx)
	if err != nil {
		return err
	}
	if failed := reloads.Failed - s.failedReloads; failed > 0 {
		return fmt.Errorf("%d reloads have failed", failed)
	}
	events, err := s.Sandbox.Kube.CoreV1().Events(s.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=Rejected"})
	if err != nil {
		return err
	}
	for _, event := range events.Items {
		if strings.Contains(event.InvolvedObject.Name+event.Message, "nic-rollouts") {
			return fmt.Errorf("NIC has rejected %s: %s", event.InvolvedObject.Name, event.Message)
		}
	}
	return nil
}

func (s *Stage) carriers(ctx context.Context) (map[string]*unstructured.Unstructured, error) {
	resources := []schema.GroupVersionResource{scenario.Ingress.Resource()}
	if s.Sandbox.HasCRDs() {
		resources = append(resources, scenario.VirtualServer.Resource(), scenario.VirtualServerRoute.Resource())
	}
	objects := map[string]*unstructured.Unstructured{}
	for _, namespace := range s.namespaces {
		for _, resource := range resources {
			list, err := s.Sandbox.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, object := range list.Items {
				objects[object.GetKind()+" "+namespace+"/"+object.GetName()] = &object
			}
		}
	}
	return objects, nil
}
