package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nic-rollouts/nic-rollouts/ingress/probe"
	"github.com/nic-rollouts/nic-rollouts/journal"
)

const (
	// RefusalGrace lets objects that were applied together all reach the caches.
	RefusalGrace = 250 * time.Millisecond
	// WaitGrace is how long a wait may last before it is worth a record.
	WaitGrace = 2 * time.Second
	// rewordGap keeps an explanation that keeps changing from filling the journal.
	rewordGap = 10 * time.Second

	// SplitDrifted is the reason of a drift that has no better one.
	SplitDrifted = "SplitDrifted"
	// WeightRounded is the reason of a verified outcome whose weight a route can only come near.
	WeightRounded = "WeightRounded"
)

// Outcome returns the record that a decision to follow the latest intent calls
// for, if any. since is when the intent was last seen served, or first seen. If
// a record would be due later, with nothing else changed, due says when.
func Outcome(situation Situation, decision Decision, state journal.State, since, now time.Time) (record *journal.Record, due time.Time) {
	outcome := journal.Outcome{Intent: state.Latest.Seq, Reason: decision.Reason, Message: decision.Message, Pending: replicas(decision.Pending)}
	kind, grace := journal.Waiting, WaitGrace
	switch {
	case decision.Verdict == Served:
		return proof(situation, state), time.Time{}
	case state.Verified() && decision.Verdict == Loading:
		// A new leader, or a new replica, has simply not been heard yet.
		if onlySettling(decision.Pending) {
			return nil, now.Add(WaitGrace)
		}
		kind = journal.Drifted
	case state.Verified():
		kind, grace = journal.Drifted, 0
		if decision.Verdict == Changing {
			outcome.Reason, outcome.Pending = SplitDrifted, nil
			outcome.Message = fmt.Sprintf("%s or its companion was changed, last by %.80s. The split is being put right.",
				decision.Site.Object, cmp.Or(decision.Site.Writer, "an unknown writer"))
		}
	case decision.Verdict == Refused:
		kind, grace = journal.Rejected, RefusalGrace
	case decision.Reason == "":
		return nil, time.Time{} // A write is under way.
	case onlySettling(decision.Pending):
		grace = rewordGap
	}
	due = since.Add(grace)
	outcome = outcome.Bounded()
	if last := state.Outcome; last != nil && last.Outcome.Reason == outcome.Reason && kind != journal.Drifted {
		if last.Outcome.Message == outcome.Message && (last.Kind == kind || kind == journal.Waiting) {
			return nil, time.Time{}
		}
		if last.Kind == kind && due.Before(last.Time.Add(rewordGap)) {
			due = last.Time.Add(rewordGap)
		}
	}
	if now.Before(due) {
		return nil, due
	}
	return &journal.Record{Kind: kind, Outcome: outcome}, time.Time{}
}

// onlySettling reports whether replicas are waited for, none of which is known to lag.
func onlySettling(pending []probe.Answer) bool {
	return len(pending) > 0 && !slices.ContainsFunc(pending, func(a probe.Answer) bool { return a.Doubt != "" && !a.Loaded })
}

func proof(situation Situation, state journal.State) *journal.Record {
	outcome := journal.Outcome{Intent: state.Latest.Seq}
	if !state.Verified() {
		for _, site := range situation.Sites {
			outcome.Replicas = append(outcome.Replicas, replicas(slices.DeleteFunc(slices.Clone(site.Block),
				func(a probe.Answer) bool { return a.Settled.IsZero() }))...)
			if site.Rounded {
				outcome.Reason, outcome.Message = WeightRounded, fmt.Sprintf("%s splits by whole percent, and Argo has made this weight from its count of pods. "+
					"It is served rounded toward stable, by less than one percent of a route.", site.Object)
			}
		}
		slices.Sort(outcome.Replicas)
		outcome.Replicas = slices.Compact(outcome.Replicas)
		return &journal.Record{Kind: journal.Verified, Outcome: outcome}
	}
	intent := state.Latest.Intent
	bare := !slices.ContainsFunc(situation.Sites, func(site Site) bool { return site.HasCompanion })
	if bare && !intent.Splits() && !situation.Standby && intent.Reason != journal.ReasonDeploy && state.Outcome.Kind == journal.Verified {
		return &journal.Record{Kind: journal.Restored, Outcome: outcome}
	}
	return nil
}

func replicas(answers []probe.Answer) []string {
	var names []string
	for _, answer := range answers {
		names = append(names, answer.Replica)
	}
	return names
}
