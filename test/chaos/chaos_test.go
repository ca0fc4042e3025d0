// Package chaos_test drives random releases under random faults, records from outside what happens,
// and holds that history against the invariants. docs/guarantees.md says how to run and repeat it.
package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
)

var sb *sandbox.Sandbox

func TestMain(m *testing.M) {
	os.Exit(sandbox.Run(sandbox.Options{}, func(s *sandbox.Sandbox) int { sb = s; return m.Run() }))
}

// fullRun is the number of faults from which a run must also have one of every kind.
const fullRun = 500

// settings size a run.
type settings struct {
	seed uint64
	// faults is the least number that must strike.
	faults int
	// shops is the number of Rollouts in release for each kind of server. Half the VirtualServers delegate.
	shops int
	// full adds the slow faults.
	full bool
	rest time.Duration
}

func settingsOf(t *testing.T) settings {
	t.Helper()
	s := settings{faults: fullRun, shops: 4, full: true, rest: 12 * time.Second} // Longer than Argo's poll.
	if testing.Short() {
		s = settings{faults: 15, shops: 2, rest: 1500 * time.Millisecond}
	}
	s.seed = number(t, "CHAOS_SEED", rand.Uint64N(1e9))
	s.faults = int(number(t, "CHAOS_FAULTS", uint64(s.faults)))
	return s
}

func number(t *testing.T, variable string, fallback uint64) uint64 {
	t.Helper()
	if os.Getenv(variable) == "" {
		return fallback
	}
	value, err := strconv.ParseUint(os.Getenv(variable), 10, 63)
	require.NoError(t, err, "%s must be a number", variable)
	return value
}

func TestRandomReleasesUnderRandomFaults(t *testing.T) {
	s := settingsOf(t)
	t.Logf("CHAOS_SEED=%d CHAOS_FAULTS=%d", s.seed, s.faults)
	w := newWorld(t, s)

	began := time.Now()
	stopLoad, stopProgress, finishReleases := w.startLoad(), w.showProgress(t), w.startReleases()
	assert.NoError(t, w.injectFaults())
	took := time.Since(began)
	assert.NoError(t, finishReleases())
	assert.NoError(t, w.rest())
	stopLoad()
	stopProgress()

	recorded, report, err := w.judge()
	require.NoError(t, err)

	struck := map[string]int{}
	for _, fault := range recorded.Faults {
		struck[fault.Name]++
	}
	t.Logf("%d faults in %s:\n%s", len(recorded.Faults), took.Round(time.Second), table(struck))
	t.Logf("moves:\n%s", table(w.moves))
	t.Logf("%d changes of weight, %d verified outcomes, %d requests, %d of them judged against a verified weight",
		report.Changes, report.Proofs, report.Answers, report.Judged)
	t.Logf("requests that a fault itself cut off:\n%s", table(report.Excused))
	for _, violation := range report.Violations[:min(len(report.Violations), 50)] {
		t.Error(violation)
	}
	assert.Positive(t, report.Changes, "no release got anywhere")
	assert.Positive(t, report.Judged, "no request was judged")
	if t.Failed() {
		t.Logf("%d violations; see timeline.log among the logs, and repeat with CHAOS_SEED=%d", len(report.Violations), s.seed)
	}
}

// showProgress also keeps the timeline current, so that a run which is cut short leaves one.
func (w *world) showProgress(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Minute):
			}
			if recorded, report, err := w.judge(); err == nil {
				t.Logf("so far %d faults and %d changes of weight", len(recorded.Faults), report.Changes)
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("%6d  %s\n", counts[name], name)
	}
	return text
}
