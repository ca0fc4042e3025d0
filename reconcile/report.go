package reconcile

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/nic-rollouts/nic-rollouts/ingress/split"
	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/observability"
	"github.com/nic-rollouts/nic-rollouts/reconcile/plan"
)

// lastNotice is the age from which an intent's wait is recorded however many others
// wait. At nine seconds the plugin would report that no controller answers.
const lastNotice = 6 * time.Second

// begin starts an attempt if the intent, which may be nil, is not the last pass's.
func (p *pass) begin(ctx context.Context, latest *journal.Record) {
	if latest == nil {
		latest = &journal.Record{}
	}
	if !p.since.IsZero() && p.seq == latest.Seq && p.intentAt.Equal(latest.Time) {
		return
	}
	p.attempt = attempt{seq: latest.Seq, intentAt: latest.Time, since: p.now, warned: p.now, spurned: sets.Set[string]{}}
	if latest.Intent == nil {
		return
	}
	if last := p.entry.Outcome; last != nil && last.Outcome.Inputs != "" {
		p.rejection = rejection{last.Outcome.Inputs, last.Outcome.Message}
		p.spurned.Insert(last.Outcome.Inputs)
	}
	if p.trace = latest.Intent.Trace; !p.entry.Verified() {
		ctx, span := p.span(p.traced(ctx), "replay journal", p.now, attribute.Int64("intent", latest.Seq))
		span.End()
		if p.trace == "" { // The plugin does not trace.
			p.trace = observability.Traceparent(ctx)
		}
	}
}

// traced returns a context in the trace of the intent.
func (p *pass) traced(ctx context.Context) context.Context {
	return observability.ContinueTrace(ctx, p.trace)
}

func (p *pass) span(ctx context.Context, name string, start time.Time, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	var revision string
	if p.entry != nil && p.entry.Latest != nil {
		revision = p.entry.Latest.Intent.Revision
	}
	//nolint:spancheck // The caller ends it.
	return observability.Tracer().Start(ctx, name, trace.WithTimestamp(start), trace.WithAttributes(attributes...),
		observability.Release(p.key.Namespace, p.key.Name, revision))
}

// report appends the outcome that a decision calls for, and tells everyone else.
func (p *pass) report(ctx context.Context, situation plan.Situation, decision plan.Decision) error {
	state := p.entry.State
	if state.Verified() {
		p.applied = time.Time{} // The journal has it, though the reply may have been lost.
	}
	if decision.Verdict == plan.Served {
		p.warnLater(ctx, decision.Reason, decision.Message)
	} else if state.Verified() && !p.unserved {
		p.since = p.now
	}
	p.unserved = decision.Verdict != plan.Served
	outcome, due := plan.Outcome(situation, decision, state, p.since, p.now)
	p.again(due)
	if outcome == nil {
		p.repeat(ctx)
		return nil
	}
	routine := outcome.Kind == journal.Waiting && outcome.Outcome.Reason == plan.WaitingForReplicas
	if routine && p.now.Sub(state.Latest.Time) < lastNotice && !p.notices.TryAccept() {
		p.again(p.now.Add(wait.Jitter(plan.WaitGrace/4, 1)))
		return nil
	}
	if outcome.Outcome.Reason == string(split.RejectedByNIC) {
		outcome.Outcome.Inputs = p.rejection.inputs
	}
	// "Applied" rides with the next outcome: a write of its own would compete with NIC's reload.
	records := []journal.Record{*outcome}
	if !p.applied.IsZero() && outcome.Kind != journal.Rejected {
		records = []journal.Record{{Kind: journal.Applied, Time: p.applied, Outcome: journal.Outcome{Intent: state.Latest.Seq}}, *outcome}
	}
	if err := p.append(ctx, records...); err != nil {
		return err
	}
	p.applied, p.warned = time.Time{}, p.now
	p.announce(ctx, situation, state, *outcome)
	return nil
}

func (p *pass) append(ctx context.Context, records ...journal.Record) (err error) {
	ctx, span := p.span(ctx, "append outcome", time.Now(), attribute.String("outcome", string(records[len(records)-1].Kind)))
	defer func() { observability.EndSpan(span, err) }()
	if err := p.fence.check(); err != nil {
		return err
	}
	return p.journals.Report(ctx, p.entry, records...)
}

func (p *pass) announce(ctx context.Context, situation plan.Situation, before journal.State, record journal.Record) {
	intent, outcome := before.Latest.Intent, record.Outcome
	switch record.Kind {
	case journal.Verified:
		p.traceConfirmations(ctx, situation)
		if !before.WasVerified() {
			p.Metrics.Verified(ctx, p.now.Sub(before.Latest.Time))
		}
		if len(outcome.Replicas) > 0 {
			p.events.Normal(ctx, p.rollout.Rollout, "WeightVerified",
				fmt.Sprintf("Weight %d of %d is served by every NIC replica (%s)", intent.Canary.Weight, intent.Total, split.List(outcome.Replicas)))
		}
		if outcome.Reason == "" {
			return
		}
	case journal.Restored:
		p.events.Normal(ctx, p.rollout.Rollout, "RoutesRestored", "The routes are as you wrote them")
		return
	case journal.Rejected:
		p.Metrics.Rejected(ctx, p.key, outcome.Reason)
	case journal.Drifted:
		p.Metrics.Drifted(ctx, p.key)
	default:
	}
	p.events.Warning(ctx, p.rollout.Rollout, outcome.Reason, outcome.Message)
}

func (p *pass) traceConfirmations(ctx context.Context, situation plan.Situation) {
	for _, site := range situation.Sites {
		for _, answer := range site.Block {
			if !answer.Settled.IsZero() {
				_, span := p.span(ctx, "confirm replica", answer.Asked,
					attribute.String("replica", answer.Replica), attribute.String("object", site.Object.String()))
				span.End(trace.WithTimestamp(answer.Settled))
			}
		}
	}
}

// repeat keeps the reason why a release is stuck in `kubectl describe rollout`.
func (p *pass) repeat(ctx context.Context) {
	last := p.entry.Outcome
	if last == nil || last.Outcome.Reason == "" {
		return
	}
	if p.now.Sub(p.warned) >= observability.RepeatWarning {
		p.events.Warning(ctx, p.rollout.Rollout, last.Outcome.Reason, last.Outcome.Message)
		p.warned = p.now
	}
	p.again(p.warned.Add(observability.RepeatWarning))
}

// warnLater reports, once, a fault that holds no intent up, if it lasts. An empty
// message says that there is none.
func (p *pass) warnLater(ctx context.Context, reason, message string) {
	if message != p.fault {
		p.fault, p.faultDue = message, p.now.Add(plan.WaitGrace)
	}
	switch {
	case message == "" || p.faultDue.IsZero():
	case p.now.Before(p.faultDue):
		p.again(p.faultDue)
	default:
		p.events.Warning(ctx, p.rollout.Rollout, reason, message)
		p.faultDue = time.Time{}
	}
}
