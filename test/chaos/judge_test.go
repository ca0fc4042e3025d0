package chaos_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nic-rollouts/nic-rollouts/test/chaos/history"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
)

// judge checks the history so far, and writes its timeline among the logs.
func (w *world) judge() (*history.History, history.Report, error) {
	recorded, err := w.history()
	if err != nil {
		return nil, history.Report{}, err
	}
	report := history.Check(recorded)
	return recorded, report, os.WriteFile(filepath.Join(sb.LogDir(), "timeline.log"), []byte(w.timeline(recorded, report)), 0o644)
}

// history returns a copy of the record, to which the watches go on adding.
func (w *world) history() (*history.History, error) {
	companions := map[*history.Rollout]int{}
	for _, shop := range w.everyShop() {
		found, err := shop.Companions(w.ctx)
		if err != nil {
			return nil, err
		}
		companions[shop.recorded] = len(found)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	recorded := w.recorded
	recorded.Requests = sb.Proxy.Requests(func(r apiproxy.Request) bool {
		// What has no CRD cannot be watched, so the controller asks now and then whether it has come.
		awaitsCRD := !sb.HasCRDs() && r.Verb == "list" && strings.HasPrefix(r.Path, "/apis/k8s.nginx.org/")
		return history.Stirs(r) && !awaitsCRD || r.Resource == "services"
	})
	recorded.Faults = slices.SortedFunc(slices.Values(recorded.Faults), func(a, b history.Fault) int { return a.From.Compare(b.From) })
	if recorded.Rest.To.IsZero() {
		recorded.Rest = history.Period{From: time.Now(), To: time.Now()}
	}
	recorded.Rollouts = nil
	for _, live := range w.recorded.Rollouts {
		rollout := *live
		rollout.Companions = companions[live]
		recorded.Rollouts = append(recorded.Rollouts, &rollout)
	}
	return &recorded, nil
}

// note is a line of the timeline.
type note struct {
	at   time.Time
	text string
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notes = append(w.notes, note{time.Now(), fmt.Sprintf(format, args...)})
}

// timeline merges faults, moves, records, weights and violations, for a person to grep by Rollout.
func (w *world) timeline(recorded *history.History, report history.Report) string {
	w.mu.Lock()
	notes := slices.Clone(w.notes)
	w.mu.Unlock()
	add := func(at time.Time, format string, args ...any) {
		notes = append(notes, note{at, fmt.Sprintf(format, args...)})
	}
	for _, r := range recorded.Rollouts {
		var seq int64
		for _, version := range r.Journal {
			if len(version.Records) == 0 {
				seq = 0
				add(version.Seen, "%s: journal gone or unreadable", r)
			}
			for _, record := range version.Records {
				if record.Seq > seq && (record.Intent != nil || record.Outcome.Intent != 0 || record.Outcome.Message != "") {
					seq = record.Seq
					add(version.Seen, "%s: journal %s", r, record)
				}
			}
		}
		for _, route := range r.Route {
			add(route.Seen, "%s: route weight=%d marked=%t revision=%d", r, route.Weight, route.Marked, route.Revision)
		}
		for _, status := range slices.CompactFunc(slices.Clone(r.Status), func(a, b history.Status) bool { a.Version = b.Version; return a == b }) {
			add(status.Seen, "%s: Argo weight=%d stepped=%t releasing=%t", r, status.Weight, status.Stepped, status.Releasing)
		}
	}
	for _, violation := range report.Violations {
		add(violation.Time, "VIOLATION %s", violation)
	}
	slices.SortStableFunc(notes, func(a, b note) int { return a.at.Compare(b.at) })
	var text strings.Builder
	for _, n := range notes {
		fmt.Fprintln(&text, history.Clock(n.at), n.text)
	}
	return text.String()
}
