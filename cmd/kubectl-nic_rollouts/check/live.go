package check

import (
	"context"
	"slices"

	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/cluster"
)

// Live checks the installation in a cluster, and the Rollouts of a scope. If
// there are manifests, it checks their Rollouts instead, as if they were applied.
func Live(ctx context.Context, c *cluster.Cluster, scope cluster.Scope, manifests Manifests) (*Report, error) {
	rollouts, err := liveRollouts(ctx, c, scope, manifests)
	if err != nil {
		return nil, err
	}
	install := &installation{Cluster: c, controller: c.Controller(ctx)}
	for _, rollout := range rollouts {
		install.namespaces = append(install.namespaces, rollout.Key.Namespace)
	}
	if len(rollouts) == 0 {
		install.namespaces = []string{scope.Namespace}
	}
	install.namespaces = slices.Compact(install.namespaces)

	view := cluster.NewView(install.controller.NICNamespaces)
	if err := manifests.put(view); err != nil { // First, since a minion among them bears on what is read.
		return nil, err
	}
	unread := c.Load(ctx, view, install.namespaces...)
	findings := append(install.check(ctx), install.checkNIC(view, unread != nil)...)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &Report{findings, checker{view: view, partial: unread != nil}.rollouts(rollouts), cluster.Messages(unread)}, nil
}

func liveRollouts(ctx context.Context, c *cluster.Cluster, scope cluster.Scope, manifests Manifests) ([]cluster.Rollout, error) {
	if manifests != nil {
		return manifests.rollouts(scope.Name)
	}
	rollouts, err := c.Rollouts(ctx, scope)
	if scope.Name == "" {
		rollouts = choose(rollouts)
	}
	return rollouts, err
}
