package fault

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// Match picks a write by its request and its body.
type Match func(request apiproxy.Request, body []byte) bool

// Catch hands strike the product's writes that match, one at a time, until it reports that it has struck.
// A write that strike commits goes through even if its sender has died. Then struck is closed.
func Catch(sb *sandbox.Sandbox, match Match, strike func(*apiproxy.Call) bool) (struck <-chan struct{}, disarm func()) {
	done := make(chan struct{})
	var taken atomic.Bool
	return done, sb.Proxy.Intercept(func(call *apiproxy.Call) {
		if !call.IsWrite() || !Ours(call.Request) || call.Resource == "leases" || taken.Load() {
			return
		}
		body, err := io.ReadAll(call.HTTP.Body)
		if err != nil {
			call.Drop()
		}
		call.HTTP = call.HTTP.WithContext(context.WithoutCancel(call.HTTP.Context()))
		call.HTTP.Body = io.NopCloser(bytes.NewReader(body))
		if !match(call.Request, body) || !taken.CompareAndSwap(false, true) {
			return
		}
		if !strike(call) {
			taken.Store(false)
			return
		}
		close(done)
		call.Drop()
	})
}

// Ours reports whether a request is the plugin's or a controller's.
func Ours(request apiproxy.Request) bool {
	return request.Client == apiproxy.Plugin || request.Client == apiproxy.Controller
}

// Controller returns the controller's pod of that name.
func Controller(sb *sandbox.Sandbox, name string) *kubelet.Pod {
	pods := sb.Controllers()
	return pods[slices.IndexFunc(pods, func(pod *kubelet.Pod) bool { return pod.Name == name })]
}

// LateWrite is a write that is held back between its sender and the API server.
type LateWrite struct {
	// Sender yields the controller once its write is held.
	Sender <-chan *kubelet.Pod

	release chan struct{}
	status  chan int
}

// HoldBack holds the next write that matches. It must be followed by Deliver.
func HoldBack(sb *sandbox.Sandbox, match Match) (late *LateWrite, disarm func()) {
	sender := make(chan *kubelet.Pod, 1)
	late = &LateWrite{Sender: sender, release: make(chan struct{}), status: make(chan int, 1)}
	_, disarm = Catch(sb, match, func(call *apiproxy.Call) bool {
		sender <- Controller(sb, call.Pod)
		<-late.release
		late.status <- call.Commit()
		return true
	})
	return late, disarm
}

// Deliver lets the write go, and returns where the API server's status code will be, if one was held.
func (l *LateWrite) Deliver() <-chan int {
	close(l.release)
	return l.status
}

// WritesRoute matches the controller's writes to the shop's route object.
func WritesRoute(shop *scenario.Shop) Match {
	return func(request apiproxy.Request, _ []byte) bool {
		return request.Resource == shop.Kind.Resource().Resource && request.Namespace == shop.Namespace && request.Name == shop.Name
	}
}

// Watches can make the product's caches stale.
type Watches struct {
	stalled atomic.Pointer[func(apiproxy.Request) bool]
}

// TapWatches has the product open its watches anew, through the result.
func TapWatches(sb *sandbox.Sandbox) (watches *Watches, remove func()) {
	watches = &Watches{}
	remove = sb.Proxy.Intercept(func(call *apiproxy.Call) {
		if call.Verb == "watch" && Ours(call.Request) {
			call.Writer = &tappedWatch{call.Writer, call.Request, watches}
		}
	})
	sb.Proxy.DropWatches(Ours)
	return watches, remove
}

// Stall holds back the events of the watches that match, until resume is called.
func (w *Watches) Stall(match func(apiproxy.Request) bool) (resume func()) {
	w.stalled.Store(&match)
	return func() { w.stalled.Store(nil) }
}

type tappedWatch struct {
	http.ResponseWriter
	request apiproxy.Request
	watches *Watches
}

func (t *tappedWatch) Write(events []byte) (int, error) {
	for match := t.watches.stalled.Load(); match != nil && (*match)(t.request); match = t.watches.stalled.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	return t.ResponseWriter.Write(events)
}

// Unwrap lets the proxy flush.
func (t *tappedWatch) Unwrap() http.ResponseWriter { return t.ResponseWriter }
