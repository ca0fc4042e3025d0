package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/ingress"
	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/reconcile/plan"
)

// notGranted is the reason for refusing an intent that its Rollout does not cover.
const notGranted split.Reason = "IntentNotGranted"

// pass is one look at one Rollout.
type pass struct {
	*term
	*memory
	key types.NamespacedName
	now time.Time
	// due is when to look again if nothing changes, or zero.
	due time.Time

	// rollout and entry may each be nil.
	rollout *rollout
	entry   *journal.Entry
}

func (p *pass) again(at time.Time) {
	if !at.IsZero() && (p.due.IsZero() || at.Before(p.due)) {
		p.due = at
	}
}

func (p *pass) run(ctx context.Context) error {
	p.view.Unfollow(p.key)
	p.rollout, p.entry = p.rollouts.Get(p.key), p.journals.Get(p.key)
	switch {
	case p.rollout == nil:
		return p.release(ctx)
	case p.entry == nil || p.entry.Latest == nil || p.entry.RolloutUID != p.rollout.UID:
		return p.keep(ctx)
	default:
		return p.follow(ctx)
	}
}

// release takes off what a Rollout that is gone, or left the plugin, has left behind.
func (p *pass) release(ctx context.Context) error {
	p.begin(ctx, nil)
	situation := p.situation(plan.Clear, p.router.Inspect(p.key, nil, p.id), nil)
	asks := p.entry != nil && p.entry.Latest != nil
	if len(situation.Sites) == 0 && !asks {
		p.forget(p.key)
		return nil
	}
	// The cache may be behind a Rollout that has just come, and ending its split would be no small slip.
	live, err := p.clients.Dynamic.Resource(v1alpha1.RolloutGVR).Namespace(p.key.Namespace).Get(ctx, p.key.Name, metav1.GetOptions{})
	switch {
	case err == nil && rolloutOf(live) != nil:
		p.rollouts.Put(live)
		return nil
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("read Rollout %s: %w", p.key, err)
	case asks:
		// Otherwise its last outcome would still stand if the plugin came back.
		reset := journal.Record{Kind: journal.Reset, Outcome: journal.Outcome{Message: "the Rollout is gone or no longer uses the plugin; its split is taken off"}}
		if err := p.append(ctx, reset); err != nil {
			return err
		}
	}
	return p.execute(ctx, plan.Next(situation).Steps)
}

// keep holds traffic where it is until the plugin has rebuilt the journal.
func (p *pass) keep(ctx context.Context) error {
	p.begin(ctx, nil)
	situation := p.situation(plan.Keep, p.router.Inspect(p.key, nil, p.id), nil)
	switch {
	case p.entry != nil && p.entry.Err != nil:
		p.warnLater(ctx, "JournalUnreadable", p.entry.Err.Error()+". Traffic stays as it is.")
	case slices.ContainsFunc(situation.Sites, func(site plan.Site) bool { return site.Live != nil }):
		p.warnLater(ctx, "JournalMissing", fmt.Sprintf("ConfigMap %s/%s holds no intent for this Rollout. Traffic stays as it is "+
			"until the plugin rebuilds it at Argo's next call; see that Argo is running.", p.key.Namespace, journal.Name(p.key.Name)))
	}
	return p.execute(ctx, plan.Next(situation).Steps)
}

// follow takes traffic one step toward the latest intent.
func (p *pass) follow(ctx context.Context) error {
	p.grant = cmp.Or(p.rollout.grant, p.grant)
	p.begin(ctx, p.entry.Latest)
	ctx = p.traced(ctx)
	situation, takenBack := p.tenable()
	decision := plan.Next(situation)
	p.explain(ctx, &decision, takenBack)
	if takenBack {
		decision.Verdict, decision.Reason, decision.Message, decision.Pending = plan.Refused, string(split.RejectedByNIC), p.rejection.message, nil
	}
	if decision.Verdict == plan.Served && p.rollout.aborted && p.rollout.paused && p.entry.Latest.Intent.Splits() {
		// Paused, Argo scales nothing, and once its replicas have changed it calls no router either.
		decision.Reason, decision.Message = "AbortPaused", fmt.Sprintf("Rollout %s is aborted, but Argo leaves the canary its share while spec.paused is set. Set that to false.", p.key)
	}
	p.slowDown(&decision)
	if p.denial != "" && len(decision.Steps) > 0 && decision.Verdict != plan.Served {
		decision.Verdict, decision.Reason, decision.Message, decision.Pending = plan.Refused, string(split.WriteRefused), p.denial, nil
	}
	if err := p.report(ctx, situation, decision); err != nil {
		return err
	}
	err := p.execute(ctx, decision.Steps)
	if denied(err) {
		p.denial = fmt.Sprintf("%v. Allow the controller's ServiceAccount this write, in RBAC and in admission policies.", err)
	} else if err == nil {
		p.denial = ""
	}
	return err
}

// inspect returns the sites for an intent. One that the Rollout does not cover
// may change the weights of a block that is there, and nothing else.
func (p *pass) inspect(intent *journal.Intent) []ingress.Site {
	wanted := SplitOf(p.key, p.rollout.created, intent)
	// A counted weight that equals a refused step's gets no intent of its own.
	wanted.Counted = wanted.Counted || p.rollout.counting
	if retry := p.entry.Retry; retry != nil { // It has the pods and the revision of the attempt before.
		wanted.Release += fmt.Sprint("/", retry.Seq)
	}
	// Argo flaps the canary's selector for as long as an abort is held up.
	wanted.Detach = p.rollout.aborted && !intent.Splits() && p.entry.Outcome != nil && !p.entry.Verified()
	granted := p.grant.covers(intent)
	switch {
	case !granted:
		wanted.Scope = split.Live
	case intent.Splits() && p.router.Endpoints(p.key, intent.Stable.Service, "").Ready == 0:
		wanted.Scope = split.NamedAndLive
	}
	sites := p.router.Inspect(p.key, wanted, p.id)
	if granted {
		return sites
	}
	known := func(site ingress.Site) bool {
		return site.Live != nil && !slices.ContainsFunc(wanted.Services(), func(s string) bool { return !slices.Contains(site.Live.Services(), s) })
	}
	stray := slices.IndexFunc(sites, func(site ingress.Site) bool { return site.Named && !known(site) })
	if stray < 0 {
		return sites
	}
	object := sites[stray].Object
	sites = p.router.Inspect(p.key, nil, p.id)
	if !intent.Splits() {
		return sites
	}
	return append(sites, ingress.Site{Object: object, Named: true, Problem: object.Refuse(notGranted,
		"is in the journal's latest intent with routes or Services that Rollout %s does not name. Correct the Rollout's settings; Argo's next call replaces the intent.", p.key)})
}

func (p *pass) situation(goal plan.Goal, sites []ingress.Site, intent *journal.Intent) plan.Situation {
	situation := plan.Situation{Goal: goal, Endpoints: func(service string) ingress.Endpoints {
		return p.router.Endpoints(p.key, service, intent.HashOf(service))
	}}
	var state journal.State
	if intent != nil {
		state = p.entry.State
		situation.Weights = weightsOf(intent)
		situation.Idle = p.rollout.idle
		// After an abort Argo flaps the canary's selector, and with a companion each flap is a reload.
		situation.Standby = !p.rollout.aborted && intent.Stable.Hash != "" && intent.Canary.Hash != intent.Stable.Hash
	}
	confirmations := p.router.Confirm(p.key, sites)
	for i := range sites {
		site := plan.Site{Site: &sites[i], Confirmation: confirmations[i], Spurned: p.spurned.Len() > 0}
		site.Past = site.Recall(p.past[site.Object], state)
		p.past[site.Object] = site.Past
		exposed, known := p.exposed[site.Object]
		site.Exposed = site.Live == nil && (exposed || !known && site.Inherited && !state.Verified())
		p.exposed[site.Object] = site.Exposed
		situation.Sites = append(situation.Sites, site)
	}
	return situation
}
