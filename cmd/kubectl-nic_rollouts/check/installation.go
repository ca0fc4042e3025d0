package check

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nic-rollouts/nic-rollouts/cmd/internal/pluginflags"
	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/cluster"
	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/screen"
	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/ingress/nic"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/plugin/config"
	"github.com/nic-rollouts/nic-rollouts/reconcile"
)

const (
	argoConfigMap = "argo-rollouts-config"
	// argoSelector finds Argo's controller. Helm's chart gives the dashboard the same name.
	argoSelector = "app.kubernetes.io/name=argo-rollouts,app.kubernetes.io/component!=dashboard"
)

// installation checks the parts that all Rollouts share.
type installation struct {
	*cluster.Cluster
	controller cluster.Controller
	// namespaces are those of the Rollouts. An empty one stands for all.
	namespaces []string
}

func (i *installation) check(ctx context.Context) []Finding {
	registration, args := i.checkRegistration(ctx)
	return slices.Concat([]Finding{registration}, i.checkPlugin(ctx, args), i.checkController(ctx))
}

func unchecked(what string, err error) Finding {
	return Noted.finding("%s is not checked: %s", what, cluster.Sentence(err))
}

// checkRegistration also returns the arguments with which Argo starts the plugin.
func (i *installation) checkRegistration(ctx context.Context) (finding Finding, args []string) {
	name := "ConfigMap " + i.Places.Argo + "/" + argoConfigMap
	configMap, err := i.Typed.CoreV1().ConfigMaps(i.Places.Argo).Get(ctx, argoConfigMap, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return Failed.finding("%s does not exist, so Argo has no plugin. Install the plugin, or give Argo's namespace with --argo-namespace.", name), nil
	case err != nil:
		return unchecked("The plugin's registration", err), nil
	}
	var plugins []struct {
		Name string   `json:"name"`
		Args []string `json:"args"`
	}
	if err := yaml.Unmarshal([]byte(configMap.Data["trafficRouterPlugins"]), &plugins); err != nil {
		return Failed.finding("%s has a trafficRouterPlugins that is not a list of plugins (%v). Correct it, and restart Argo.", name, err), nil
	}
	for _, listed := range plugins {
		if listed.Name == config.PluginName {
			return Passed.finding("%s lists the plugin %s.", name, config.PluginName), listed.Args
		}
	}
	return Failed.finding("%s does not list %s under trafficRouterPlugins. Add it with dist/deploy/argo-plugin.sh, the Kustomize component or the Helm values.",
		name, config.PluginName), nil
}

func (i *installation) checkPlugin(ctx context.Context, args []string) []Finding {
	list, err := i.Typed.AppsV1().Deployments(i.Places.Argo).List(ctx, metav1.ListOptions{LabelSelector: argoSelector})
	switch {
	case err != nil:
		return []Finding{unchecked("Argo", err)}
	case len(list.Items) == 0:
		return []Finding{Noted.finding("Argo and the plugin's permissions are not checked: no Deployment in namespace %s has the labels %s. "+
			"Give Argo's namespace with --argo-namespace.", i.Places.Argo, argoSelector)}
	}
	argo := &list.Items[0]
	flags := flag.NewFlagSet(config.PluginName, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings := pluginflags.Declare(flags, func(name string) string { return variableOf(argo, name) })
	if err := flags.Parse(args); err != nil {
		return []Finding{Failed.finding("ConfigMap %s/%s gives the plugin args with which it cannot start (%v). Correct them, and restart Argo.", i.Places.Argo, argoConfigMap, err)}
	}
	return append(i.checkDeployment("Argo", argo, settings.Namespace), i.checkPermissions(ctx, "plugin", argo, i.spread(pluginNeeds, settings.Namespace)))
}

// variableOf returns one of the plugin's variables, which it inherits from Argo.
func variableOf(argo *appsv1.Deployment, name string) string {
	for _, variable := range slices.Backward(argo.Spec.Template.Spec.Containers[0].Env) {
		switch {
		case variable.Name != name:
		case variable.ValueFrom != nil: // The component argo-namespaced has the namespace follow the pod.
			return argo.Namespace
		default:
			return variable.Value
		}
	}
	return ""
}

func (i *installation) checkController(ctx context.Context) []Finding {
	var findings []Finding
	switch deployment, err := i.controller.Deployment, i.controller.Err; {
	case apierrors.IsNotFound(err):
		return []Finding{Failed.finding("Deployment %s/%s does not exist. Install the controller with kubectl apply -k, or give its namespace with --controller-namespace.",
			i.Places.Controller, reconcile.Name)}
	case err != nil:
		findings = append(findings, unchecked("The controller's Deployment", err))
	default:
		findings = append(i.checkDeployment("The controller", deployment, i.controller.Namespace),
			i.checkPermissions(ctx, "controller", deployment, i.controllerPermissions()))
	}
	switch lease, err := i.Lease(ctx); {
	case err != nil:
		return append(findings, unchecked("The Lease", err))
	case lease.Leader == "":
		return append(findings, Failed.finding("%s", lease.Vacancy()))
	default:
		return append(findings, Passed.finding("Pod %s holds the Lease.", lease.Leader))
	}
}

// checkDeployment sees that a program runs, and that the namespace to which it
// may be limited is that of the Rollouts.
func (i *installation) checkDeployment(who string, deployment *appsv1.Deployment, watched string) []Finding {
	name := fmt.Sprintf("%s (Deployment %s/%s)", who, deployment.Namespace, deployment.Name)
	findings := []Finding{Passed.finding("%s has %s.", name, screen.Count(int(deployment.Status.ReadyReplicas), "ready pod"))}
	if deployment.Status.ReadyReplicas == 0 {
		findings[0] = Failed.finding("%s has no ready pod. Look at its replicas, its pods and their logs.", name)
	}
	others := slices.DeleteFunc(slices.Clone(i.namespaces), func(namespace string) bool { return namespace == "" || namespace == watched })
	if watched != "" && len(others) > 0 {
		findings = append(findings, Failed.finding("%s is limited to namespace %s, and does not serve %s. Move the Rollouts, or install for the whole cluster.",
			name, watched, split.List(others)))
	}
	return findings
}

// checkNIC has one finding for each way in which replicas are set up. Whether that
// suits a route is for the route's own finding to say.
func (i *installation) checkNIC(view *ingress.View, partial bool) []Finding {
	type count struct{ ready, all int }
	counts := map[string]count{}
	for _, replica := range view.Replicas() {
		key := fmt.Sprintf("NIC %s in namespace %s (%s)", cmp.Or(replica.Version, "of unknown version"), replica.Namespace, describeFlags(replica))
		counted := counts[key]
		if counted.all++; replica.Ready {
			counted.ready++
		}
		counts[key] = counted
	}
	var findings []Finding
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		result := Passed
		if counts[key].ready == 0 {
			result = Noted
		}
		findings = append(findings, result.finding("%s has %d of %s ready.", key, counts[key].ready, screen.Count(counts[key].all, "replica")))
	}
	switch where := split.List(i.controller.NICNamespaces); {
	case len(findings) == 0 && partial:
		return []Finding{Noted.finding("NIC is not checked: none of its pods can be seen in namespace %s.", where)}
	case len(findings) == 0:
		return []Finding{Failed.finding("No pod of NIC runs in namespace %s. Set the controller's --nic-namespace to where it does.", where)}
	case !slices.ContainsFunc(findings, func(f Finding) bool { return f.Result == Passed }):
		return append(findings, Failed.finding("No replica of NIC is ready, so no weight can be verified. Look at its pods in namespace %s.", where))
	}
	return findings
}

func describeFlags(replica nic.Replica) string {
	state := map[bool]string{true: "on", false: "off"}
	text := fmt.Sprintf("class %s, snippets %s, custom resources %s", replica.Class, state[replica.Snippets], state[replica.CustomResources])
	if len(replica.Namespaces) > 0 {
		text += ", watching " + strings.Join(replica.Namespaces, " and ")
	}
	return text
}
