package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nic-rollouts/nic-rollouts/test/chaos/fault"
	"github.com/nic-rollouts/nic-rollouts/test/chaos/history"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/app"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/poll"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// world is the cluster under test and all that is known of it.
type world struct {
	settings
	ctx     context.Context
	streets []*street
	// shops are those in release, of all streets.
	shops   []*shop
	watches *fault.Watches
	serial  atomic.Int64

	mu       sync.Mutex
	recorded history.History
	moves    map[string]int
	notes    []note
}

// street is a namespace with shops behind one kind of server, and the installation of NIC that serves them alone.
type street struct {
	kind      scenario.Kind
	namespace string
	nic       *sandbox.Installation
	shops     []*shop
	// bystander never has a release, so nothing may ever happen to it.
	bystander *shop
}

type shop struct {
	*scenario.Shop
	street *street
	// The world's lock guards these.
	recorded *history.Rollout
	paused   bool
	// proven is signalled by each verified outcome.
	proven chan struct{}
	// struck is held by a fault on the shop's objects, and steering by whoever moves its release.
	struck, steering sync.Mutex
}

func newWorld(t *testing.T, s settings) *world {
	t.Helper()
	w := &world{settings: s, ctx: t.Context(), moves: map[string]int{}}
	w.addStreet(t, scenario.Ingress, sb.NIC)
	if sb.HasCRDs() {
		nic, err := sb.InstallNIC(w.ctx, sandbox.NICOptions{Class: "plain", NoSnippets: true})
		require.NoError(t, err)
		w.addStreet(t, scenario.VirtualServer, nic)
	} else {
		t.Log("skipping VirtualServers: this NIC has no custom resources")
	}
	var deploys errgroup.Group
	for _, shop := range w.everyShop() {
		deploys.Go(func() error { return shop.Deploy(w.ctx) })
	}
	require.NoError(t, deploys.Wait())
	var untap func()
	w.watches, untap = fault.TapWatches(sb)
	t.Cleanup(untap)
	return w
}

func (w *world) addStreet(t *testing.T, kind scenario.Kind, nic *sandbox.Installation) {
	t.Helper()
	namespace, err := sb.NewNamespace(w.ctx, nic.Class)
	require.NoError(t, err)
	if sb.RealNIC() {
		require.NoError(t, fault.RefuseWeight(w.ctx, nic))
	}
	s := &street{kind: kind, namespace: namespace, nic: nic}
	s.bystander = w.newShop(s, kind, "bystander", false)
	for i := range w.settings.shops {
		holder := kind
		if kind == scenario.VirtualServer && i >= w.settings.shops/2 {
			holder = scenario.VirtualServerRoute
		}
		if dynamic := i%2 == 1; dynamic {
			s.shops = append(s.shops, w.newShop(s, holder, fmt.Sprint("dynamic", i), true))
		} else {
			s.shops = append(s.shops, w.newShop(s, holder, fmt.Sprint("static", i), false))
		}
	}
	w.streets, w.shops = append(w.streets, s), append(w.shops, s.shops...)
	w.observe(s)
}

func (w *world) newShop(s *street, kind scenario.Kind, name string, dynamic bool) *shop {
	made := &shop{
		Shop: scenario.NewShop(sb, s.nic, kind, s.namespace, name, app.Steps(50)...), street: s,
		recorded: &history.Rollout{Namespace: s.namespace, Name: name}, proven: make(chan struct{}, 1),
	}
	spec := &made.Rollout.Spec
	// Deleted pods outlast any fault that keeps NIC from following them. That hides no fault of the
	// product's: a share for a Service with no ready pod fails whether or not its old pods live.
	spec.Template.Annotations[kubelet.GraceAnnotation] = "60s"
	spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(70))
	spec.RevisionHistoryLimit, spec.ProgressDeadlineSeconds = new(int32(1)), new(int32(3600))
	if spec.Strategy.Canary.DynamicStableScale = dynamic; !dynamic {
		spec.Strategy.Canary.ScaleDownDelaySeconds, spec.Strategy.Canary.AbortScaleDownDelaySeconds = new(int32(1)), new(int32(1))
	}
	if made.Ingress != nil {
		made.Ingress.Annotations[snippetsAnnotation] = ownSnippet(firstEdit)
	} else {
		setEdit(made.Virtual, firstEdit)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recorded.Rollouts = append(w.recorded.Rollouts, made.recorded)
	return made
}

func (w *world) everyShop() (all []*shop) {
	for _, s := range w.streets {
		all = append(append(all, s.bystander), s.shops...)
	}
	return all
}

// dice returns a stream of choices that depends only on the seed and a name.
func (w *world) dice(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(w.seed, hash.Sum64()))
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// linger sleeps for between half and one and a half times the mean.
func linger(dice *rand.Rand, mean time.Duration) {
	time.Sleep(mean/2 + time.Duration(dice.Int64N(int64(mean))))
}

// catchUp waits until the street's replicas have loaded all earlier writes to its routes. NIC
// takes them in order, so it is enough that they serve one more route.
func (w *world) catchUp(s *street) error {
	marker := scenario.NewShop(sb, s.nic, s.kind, s.namespace, fmt.Sprint("marker", w.serial.Add(1)))
	if err := s.bystander.CopyRoute(w.ctx, marker.Name, marker.Host); err != nil {
		return err
	}
	return errors.Join(marker.Target().WaitServing(w.ctx, app.FirstVersion), marker.Routes().Delete(w.ctx, marker.Name, metav1.DeleteOptions{}))
}

// until is poll.Until for a condition that has nothing to explain.
func (w *world) until(what string, reached func() (bool, error)) error {
	return poll.Until(w.ctx, what, func(context.Context) error {
		if ok, err := reached(); err != nil || ok {
			return err
		}
		return errors.New("it did not happen")
	})
}
