package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/cluster"
	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// Manifests are objects from files.
type Manifests []*unstructured.Unstructured

// ReadManifests reads files as kubectl apply does, with no cluster. Objects that
// name no namespace get this one.
func ReadManifests(files resource.FilenameOptions, namespace string) (Manifests, error) {
	infos, err := resource.NewLocalBuilder().Unstructured().ContinueOnError().FilenameParam(false, &files).Flatten().Do().Infos()
	if err != nil {
		return nil, err
	}
	manifests := make(Manifests, 0, len(infos))
	for _, info := range infos {
		object, ok := info.Object.(*unstructured.Unstructured)
		if !ok {
			continue
		}
		if isRollout(object) && len(validation.IsDNS1123Subdomain(object.GetName())) > 0 {
			return nil, fmt.Errorf("%s: a Rollout's metadata.name is %.80q. Use lower-case letters, digits and hyphens", info.Source, object.GetName())
		}
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		object.SetResourceVersion("") // So it outranks the cluster's copy.
		manifests = append(manifests, object)
	}
	return manifests, nil
}

func isRollout(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind() == v1alpha1.SchemeGroupVersion.WithKind("Rollout")
}

// kinds names what was read, which shows up a slip in a kind or a file that was cut short.
func (m Manifests) kinds() string {
	var kinds []string
	for _, object := range m {
		kinds = append(kinds, object.GetAPIVersion()+" "+object.GetKind())
	}
	return split.List(kinds)
}

func (m Manifests) put(view *ingress.View) error {
	var errs []error
	for _, object := range m {
		errs = append(errs, view.Put(object))
	}
	return errors.Join(errs...)
}

// rollouts returns the Rollouts to check. Of two with one name, the later counts.
func (m Manifests) rollouts(name string) ([]cluster.Rollout, error) {
	found := map[types.NamespacedName]cluster.Rollout{}
	for _, object := range m {
		if isRollout(object) && (name == "" || name == object.GetName()) {
			rollout := cluster.RolloutOf(object)
			found[rollout.Key] = rollout
		}
	}
	switch {
	case len(found) == 0 && name != "":
		return nil, fmt.Errorf("the files hold no Rollout called %q. Correct the name, or leave it out to check them all", name)
	case len(found) == 0:
		return nil, fmt.Errorf("the files hold no Rollout of %s (their kinds: %s). Add its manifest with -f; -R reads folders within folders",
			v1alpha1.SchemeGroupVersion, m.kinds())
	}
	rollouts := slices.SortedFunc(maps.Values(found), func(a, b cluster.Rollout) int { return cluster.Compare(a.Key, b.Key) })
	// If none is for the plugin, a slip is likelier than that there is nothing to check.
	if chosen := choose(rollouts); len(chosen) > 0 {
		return chosen, nil
	}
	return rollouts, nil
}

// choose passes over the Rollouts that have nothing to do with NGINX.
func choose(rollouts []cluster.Rollout) []cluster.Rollout {
	return slices.DeleteFunc(slices.Clone(rollouts), func(r cluster.Rollout) bool { return !r.Ours() && !usesIngressNginx(r) })
}

// Files checks manifests with no cluster. name, if it is not empty, picks one Rollout.
func Files(manifests Manifests, name string) (*Report, error) {
	rollouts, err := manifests.rollouts(name)
	if err != nil {
		return nil, err
	}
	pods, findings, err := manifests.nic()
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, pod := range pods {
		namespaces = append(namespaces, pod.GetNamespace())
	}
	view := cluster.NewView(namespaces)
	if err := append(pods, manifests...).put(view); err != nil {
		return nil, err
	}
	return &Report{Installation: findings, Rollouts: checker{view: view, files: manifests}.rollouts(rollouts)}, nil
}
