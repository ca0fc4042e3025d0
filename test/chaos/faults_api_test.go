package chaos_test

import (
	"net/http"
	"sync"
	"time"

	"github.com/nic-rollouts/nic-rollouts/test/chaos/fault"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
)

func apiLane() lane {
	return lane{"api", []kind{
		{name: "restart the API server", slow: true, alone: true, every: 20, inject: func(s *strike) error { return sb.RestartAPIServer(s.ctx) }},
		{name: "commit writes and lose their replies", inject: spell(func(call *apiproxy.Call) { call.Commit(); call.Drop() })},
		{name: "answer writes with 409", inject: spell(func(call *apiproxy.Call) { call.Refuse(http.StatusConflict) })},
		{name: "answer writes with 429", inject: spell(func(call *apiproxy.Call) { call.Refuse(http.StatusTooManyRequests) })},
		{name: "make a cache stale", inject: stall},
		{name: "drop watches", inject: func(*strike) error {
			if sb.Proxy.DropWatches(fault.Ours) == 0 {
				return fault.ErrMissed
			}
			return nil
		}},
	}, time.Second}
}

// spell spoils the product's next write, and all that follow it for a moment. The Lease's are among those.
func spell(spoil apiproxy.Hook) func(*strike) error {
	return func(s *strike) error {
		struck := make(chan struct{})
		begin := sync.OnceFunc(func() { close(struck) })
		defer sb.Proxy.Intercept(func(call *apiproxy.Call) {
			if !fault.Ours(call.Request) || !call.IsWrite() {
				return
			}
			if call.Resource != "leases" && call.Resource != "events" {
				begin()
			}
			select {
			case <-struck:
				spoil(call)
			default:
			}
		})()
		if err := s.await(struck); err != nil {
			return err
		}
		linger(s.dice, 500*time.Millisecond)
		return nil
	}
}

// stall keeps one kind of object from the caches of the plugin or of the controllers.
func stall(s *strike) error {
	client, resource := apiproxy.Plugin, "configmaps"
	if s.dice.IntN(4) > 0 {
		client = apiproxy.Controller
		resource = pick(s.dice, "configmaps", "ingresses", "virtualservers", "virtualserverroutes", "rollouts", "endpointslices", "services", "pods")
	}
	s.note("FAULT stalls the %s of the %s", resource, client)
	defer s.watches.Stall(func(r apiproxy.Request) bool { return r.Client == client && r.Resource == resource })()
	linger(s.dice, 2*time.Second)
	return nil
}
