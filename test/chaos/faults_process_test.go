package chaos_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/chaos/fault"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/apiproxy"
	"github.com/nic-rollouts/nic-rollouts/test/sandbox/kubelet"
)

func controllerLane() lane {
	kinds := []kind{
		{name: "kill the leader", inject: onLeader(func(s *strike, leader *kubelet.Pod) error { return leader.Kill(s.ctx) })},
		{name: "stop the leader gracefully", inject: onLeader(func(s *strike, leader *kubelet.Pod) error {
			return errors.Join(leader.Terminate(s.ctx), leader.Start(s.ctx))
		})},
		{name: "kill both controllers", inject: onLeader(func(s *strike, _ *kubelet.Pod) (err error) {
			for _, pod := range sb.Controllers() {
				err = errors.Join(err, pod.Kill(s.ctx))
			}
			return err
		})},
		{name: "freeze the leader until its successor has aborted", inject: depose, slow: true},
	}
	onCompanion := func(verb string) fault.Match {
		return func(r apiproxy.Request, _ []byte) bool {
			return isRoute(r) && r.Verb == verb && (verb == "create" || strings.Contains(r.Name, "-nic-rollouts-"))
		}
	}
	kinds = append(kinds, crashes("creating a companion", plainly(onCompanion("create")))...)
	kinds = append(kinds, crashes("updating a companion", spoilCompanion(onCompanion("patch")))...)
	kinds = append(kinds, crashes("deleting a companion", plainly(onCompanion("delete")))...)
	kinds = append(kinds, crashes("writing a block", plainly(onBlock(true)))...)
	kinds = append(kinds, crashes("removing a block", plainly(onBlock(false)))...)
	kinds = append(kinds, crashes("appending an outcome", plainly(writes(apiproxy.Controller, "update", "configmaps")))...)
	kinds = append(kinds, crashes("compacting a journal", fillJournal)...)
	return lane{"controllers", kinds, 4 * time.Second}
}

func argoLane() lane {
	kinds := []kind{
		{name: "kill the plugin", inject: func(s *strike) error { return killPlugin(s.ctx) }},
		{name: "kill Argo", inject: func(s *strike) error {
			argo, err := sb.Argo(s.ctx)
			if err != nil {
				return err
			}
			return errors.Join(argo.Kill(s.ctx), argo.WaitReady(s.ctx))
		}},
		{name: "restore objects from a backup", inject: restore, slow: true, every: 2},
	}
	kinds = append(kinds, crashes("appending an intent", plainly(writes(apiproxy.Plugin, "update", "configmaps")))...)
	kinds = append(kinds, crashes("waking a Rollout", plainly(writes(apiproxy.Plugin, "patch", "rollouts")))...)
	kinds = append(kinds, crashes("creating a journal", func(s *strike, crash func(fault.Match) error) error {
		return s.onShop(s.shops, nil, func(shop *shop) error {
			s.LosesJournal = true
			deleted := make(chan error, 1)
			time.AfterFunc(50*time.Millisecond, func() { deleted <- fault.DeleteJournal(s.ctx, sb, shop.Shop) })
			crashErr, deleteErr := crash(writes(apiproxy.Plugin, "create", "configmaps")), <-deleted
			if errors.Is(crashErr, fault.ErrMissed) && deleteErr == nil {
				s.name, crashErr = deleteJournal, nil
			}
			return errors.Join(crashErr, deleteErr)
		})
	})...)
	return lane{"argo", kinds, 4 * time.Second}
}

func onLeader(inject func(*strike, *kubelet.Pod) error) func(*strike) error {
	return func(s *strike) error {
		leader, err := sb.Leader(s.ctx)
		if err != nil {
			return err
		}
		if err := inject(s, leader); err != nil {
			return err
		}
		return s.awaitControllers()
	}
}

func (s *strike) awaitControllers() (err error) {
	for _, pod := range sb.Controllers() {
		err = errors.Join(err, pod.WaitReady(s.ctx))
	}
	return err
}

func killPlugin(ctx context.Context) error {
	plugin, err := sb.Plugin(ctx)
	if err == nil {
		err = plugin.Kill()
	}
	if errors.Is(err, sandbox.ErrNoPlugin) || errors.Is(err, syscall.ESRCH) {
		return fault.ErrMissed
	}
	return err
}

// ambush calls crash with the write to wait for, and does what it takes to bring that write about.
type ambush func(s *strike, crash func(fault.Match) error) error

func plainly(match fault.Match) ambush {
	return func(_ *strike, crash func(fault.Match) error) error { return crash(match) }
}

// crashes kill the sender of a write, just before the API server gets it or just after it has stored it.
func crashes(write string, lay ambush) []kind {
	at := func(after bool) func(*strike) error {
		return func(s *strike) error {
			return lay(s, func(match fault.Match) error {
				killed := make(chan error, 1)
				struck, disarm := fault.Catch(sb, match, func(call *apiproxy.Call) bool {
					if after {
						if status := call.Commit(); status >= http.StatusBadRequest {
							call.Refuse(status)
							return false
						}
					}
					if call.Client == apiproxy.Plugin {
						killed <- killPlugin(s.ctx)
					} else {
						killed <- fault.Controller(sb, call.Pod).Kill(s.ctx)
					}
					return true
				})
				defer disarm()
				if err := s.await(struck); err != nil {
					return err
				}
				return errors.Join(<-killed, s.awaitControllers())
			})
		}
	}
	return []kind{{name: "crash before " + write, inject: at(false)}, {name: "crash after " + write, inject: at(true)}}
}

func writes(client apiproxy.Client, verb, resource string) fault.Match {
	return func(r apiproxy.Request, _ []byte) bool {
		return r.Client == client && r.Verb == verb && r.Resource == resource
	}
}

func isRoute(r apiproxy.Request) bool {
	return r.Resource == "ingresses" || strings.HasPrefix(r.Resource, "virtualserver")
}

// onBlock matches the writes after which a user's route has a block, or those after which it has none.
func onBlock(present bool) fault.Match {
	return func(r apiproxy.Request, body []byte) bool {
		return isRoute(r) && r.Verb == "patch" && !strings.Contains(r.Name, "-nic-rollouts-") && bytes.Contains(body, []byte("nic-rollouts")) == present
	}
}

// spoilCompanion takes a mark off a companion, which the controller must then put back.
func spoilCompanion(match fault.Match) ambush {
	return func(s *strike, crash func(fault.Match) error) error {
		return s.onShop(s.shops, s.isSplit, func(shop *shop) error {
			companions, err := shop.Companions(s.ctx)
			if err != nil || len(companions) == 0 {
				return errors.Join(err, fault.ErrMissed)
			}
			spoilt := make(chan error, 1)
			time.AfterFunc(50*time.Millisecond, func() {
				_, err := shop.Servers().Patch(s.ctx, companions[0].GetName(), types.MergePatchType,
					[]byte(`{"metadata":{"annotations":{"nic-rollouts/probe":null}}}`), metav1.PatchOptions{})
				spoilt <- ignoreGone(err)
			})
			return errors.Join(crash(match), <-spoilt)
		})
	}
}

var folded = regexp.MustCompile(`of records 1 to (\d+),`)

// fillJournal brings a journal to the brink of compaction.
func fillJournal(s *strike, crash func(fault.Match) error) error {
	return s.onShop(s.shops, nil, func(shop *shop) error {
		var before []byte
		if err := fault.Tamper(s.ctx, sb, shop.Shop, func(configMap *corev1.ConfigMap, content journal.Journal) {
			before = folded.Find([]byte(configMap.Data["records"]))
			fault.Fill(configMap, content)
		}); err != nil {
			return err
		}
		return crash(func(r apiproxy.Request, body []byte) bool {
			return r.Namespace == shop.Namespace && r.Name == journal.Name(shop.Name) && folded.Match(body) && !bytes.Equal(folded.Find(body), before)
		})
	})
}

// depose freezes the leader with a write to a route under way, and has its successor abort that release.
// Only then does the write arrive, and the old leader go on.
func depose(s *strike) error {
	caught := make(chan *shop, 1)
	late, disarm := fault.HoldBack(sb, func(r apiproxy.Request, body []byte) bool {
		for _, shop := range s.shops {
			if fault.WritesRoute(shop.Shop)(r, body) && onBlock(true)(r, body) && len(caught) == 0 && shop.struck.TryLock() {
				select {
				case caught <- shop:
					return true
				default:
					shop.struck.Unlock()
				}
			}
		}
		return false
	})
	var leader *kubelet.Pod
	select {
	case leader = <-late.Sender:
		disarm()
	case <-time.After(10 * time.Second):
		disarm()
		late.Deliver()
		return fault.ErrMissed
	}
	shop := <-caught
	defer shop.struck.Unlock()
	shop.steering.Lock()
	defer shop.steering.Unlock()
	s.Namespace, s.Rollout = shop.Namespace, shop.Name
	err := leader.Freeze()
	if s.abort(shop) == nil {
		err = errors.Join(err, s.until("the abort of "+shop.String(), func() (bool, error) {
			records, err := shop.Records(s.ctx)
			state := journal.Replay(records)
			return state.Verified() && !state.Latest.Intent.Splits(), err
		}))
	}
	_, leaderErr := sb.Leader(s.ctx)
	s.note("%s: the late write got status %d", shop.recorded, <-late.Deliver())
	return errors.Join(err, leaderErr, leader.Thaw())
}
