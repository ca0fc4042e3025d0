// Package restore takes blocks and companions off with no controller running.
//
// A block that names a companion's upstream fails its share of requests once the
// companion is gone. So all blocks go first, and the companions after a pause in
// which NIC reloads. A workstation cannot probe NIC as the controller does.
package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/cluster"
	"github.com/nic-rollouts/nic-rollouts/cmd/kubectl-nic_rollouts/screen"
	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
)

// Options say what to restore, and how.
type Options struct {
	cluster.Scope
	// Force sends traffic even to a stable Service with no ready pod.
	Force  bool
	DryRun bool
	// Pause is the time from the last block to the first companion.
	Pause time.Duration
	// Progress is told of each step as it ends.
	Progress func(Step)
}

type restorer struct {
	Options
	cluster *cluster.Cluster
	report  Report

	nicNamespaces []string
	view          *ingress.View
	// lease is nil, and journals is empty, if they cannot be read.
	lease    *cluster.Lease
	journals cluster.Journals
	// accepted are the Rollouts that may lose their blocks.
	accepted []types.NamespacedName
}

// Run restores the Rollouts of a scope, those that no longer exist included. A
// Rollout that is refused does not hold up the others.
func Run(ctx context.Context, c *cluster.Cluster, options Options) (*Report, error) {
	r := &restorer{Options: options, cluster: c, report: Report{DryRun: options.DryRun, Steps: []Step{}}}
	r.nicNamespaces = c.Controller(ctx).NICNamespaces
	unreadView := r.read(ctx)

	rollouts := slices.DeleteFunc(r.view.Rollouts(), func(rollout types.NamespacedName) bool { return !r.Has(rollout) })
	slices.SortFunc(rollouts, cluster.Compare)
	if len(rollouts) == 0 {
		if r.Name != "" { // A slip in the name must not pass for success.
			if _, err := c.Rollouts(ctx, r.Scope); err != nil {
				return nil, err
			}
		}
		return &r.report, unreadView
	}
	r.accepted = slices.DeleteFunc(rollouts, r.refuse)
	cleared := slices.DeleteFunc(slices.Clone(r.accepted), func(rollout types.NamespacedName) bool { return !r.removeBlocks(ctx, rollout) })
	if len(cleared) > 0 && !r.DryRun {
		select {
		case <-ctx.Done():
			return nil, errors.New("interrupted before the companions were deleted. They serve nothing; run the command again to delete them")
		case <-time.After(r.Pause):
		}
		// Meanwhile a controller may have put a block back, or a dead one's Lease run out.
		if err := r.read(ctx); err != nil && !slices.Equal(cluster.Messages(err), cluster.Messages(unreadView)) {
			return nil, errors.Join(err, errors.New("the companions are still there. Run the command again to delete them"))
		}
	}
	for _, rollout := range cleared {
		r.retireCompanions(ctx, rollout)
	}
	if unreadView != nil && !apierrors.IsForbidden(unreadView) { // A tenant may not read NIC's namespace.
		return &r.report, unreadView
	}
	return &r.report, nil
}

// read takes all that it can afresh, and returns what the View lacks.
func (r *restorer) read(ctx context.Context) (unreadView error) {
	r.view = cluster.NewView(r.nicNamespaces)
	r.report.Warnings = cluster.Messages(cluster.Together(
		func() error { unreadView = r.cluster.Load(ctx, r.view, r.Namespace); return unreadView },
		func() (err error) { r.lease, err = r.cluster.Lease(ctx); return err },
		func() (err error) { r.journals, err = r.cluster.Journals(ctx, r.Scope); return err },
	))
	return unreadView
}

func (r *restorer) sites(rollout types.NamespacedName) []ingress.Site {
	return r.view.Inspect(rollout, nil, "")
}

func (r *restorer) tell(rollout types.NamespacedName, result Result, format string, args ...any) {
	r.record(Step{Namespace: rollout.Namespace, Rollout: rollout.Name, Result: result, Message: fmt.Sprintf(format, args...)})
}

func (r *restorer) record(step Step) {
	r.report.Steps = append(r.report.Steps, step)
	r.Progress(step)
}

// refuse reports, and tells, whether a Rollout's traffic has nowhere to go.
func (r *restorer) refuse(rollout types.NamespacedName) bool {
	for _, site := range r.sites(rollout) {
		switch {
		case site.Problem != nil && site.Problem.Reason == split.BlockUnreadable:
			r.tell(rollout, Refused, "%s", site.Problem.Message)
			return true
		case !r.Force && site.Live != nil && site.Live.Moved() > 0 && r.view.Endpoints(rollout, site.Live.Stable, "").Ready == 0:
			r.tell(rollout, Refused, "Service %s/%s has no ready pod, so every request would fail. Bring the stable version up first, or add --force.",
				rollout.Namespace, site.Live.Stable)
			return true
		}
	}
	return false
}

// removeBlocks reports whether all of a Rollout's blocks are off.
func (r *restorer) removeBlocks(ctx context.Context, rollout types.NamespacedName) bool {
	return r.writeEach(ctx, rollout, func(site ingress.Site) *ingress.Write {
		if site.RemoveAll == nil {
			return site.Remove
		}
		if all := site.RemoveAll(); all != nil && len(r.unasked(all)) == 0 {
			return all // The snippet policy lets anyone remove a region, but not rewrite it.
		}
		return site.Remove
	})
}

func (r *restorer) retireCompanions(ctx context.Context, rollout types.NamespacedName) {
	const remedy = "Abort the Rollout to end its release, or stop the controller first."
	leads := r.lease != nil && r.lease.Leader != ""
	var asked string
	if entry := r.journals[rollout]; entry != nil && entry.Latest != nil && entry.Latest.Intent.Splits() {
		intent := entry.Latest.Intent
		asked = screen.Percent(int64(intent.Total-intent.Stable.Weight), int64(intent.Total))
	}
	switch {
	case !r.DryRun && slices.ContainsFunc(r.sites(rollout), func(site ingress.Site) bool { return site.Live != nil }):
		r.tell(rollout, Failed, "The split has been put back already, as a running controller does. %s", remedy)
	case leads && asked != "":
		// Deleting the companion could take it from under the block that is about to return.
		r.tell(rollout, Failed, "The controller %s is running and will put the split of %s back, so the companion stays. %s", r.lease.Leader, asked, remedy)
	default:
		r.writeEach(ctx, rollout, func(site ingress.Site) *ingress.Write {
			if site.Live != nil && !r.DryRun {
				return nil
			}
			return site.Retire
		})
		if asked != "" {
			r.tell(rollout, Noted, "The journal still asks for %s, and a controller that starts will put that back. Abort the Rollout to prevent it.", asked)
		}
	}
}
