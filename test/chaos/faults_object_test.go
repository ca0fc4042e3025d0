package chaos_test

import (
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/journal"
	"github.com/nic-rollouts/nic-rollouts/test/chaos/fault"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

const deleteJournal = "delete a journal"

func objectLane() lane {
	losing := func(inject func(*strike, *shop) error) func(*strike) error {
		return func(s *strike) error {
			s.LosesJournal = true
			return s.onShop(s.shops, nil, func(shop *shop) error { return inject(s, shop) })
		}
	}
	tampering := func(tamper fault.Tampering) func(*strike, *shop) error {
		return func(s *strike, shop *shop) error { return fault.Tamper(s.ctx, sb, shop.Shop, tamper) }
	}
	return lane{"objects", []kind{
		{name: deleteJournal, inject: losing(func(s *strike, shop *shop) error { return fault.DeleteJournal(s.ctx, sb, shop.Shop) })},
		{name: "truncate a journal", inject: losing(tampering(fault.Truncate))},
		{name: "edit a journal by hand", inject: losing(tampering(fault.Edit))},
		{name: "give a journal a newer format", inject: losing(func(s *strike, shop *shop) error {
			if err := tampering(fault.Upgrade)(s, shop); err != nil {
				return err
			}
			linger(s.dice, 2*time.Second)
			return fault.DeleteJournal(s.ctx, sb, shop.Shop) // The remedy that the event names.
		})},
		{name: "forge an intent for another's route", inject: func(s *strike) error {
			return s.onShop(s.shops, nil, func(shop *shop) error { return tampering(fault.Forge(shop.street.bystander.Name, 66))(s, shop) })
		}},
		{name: "remove a block", slow: true, inject: stripBlock},
		{name: "delete a companion", slow: true, inject: deleteCompanion},
	}, 2 * time.Second}
}

func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// stripBlock sends all traffic to stable, which under dynamicStableScale may have no pods.
func stripBlock(s *strike) error {
	return s.onShop(s.shops, s.isSplit, func(shop *shop) error {
		if s.Displaces = true; shop.Rollout.Spec.Strategy.Canary.DynamicStableScale {
			s.Cuts = []int{http.StatusBadGateway}
		}
		if err := fault.UpdateRoute(s.ctx, shop.Shop, func(route *unstructured.Unstructured) error {
			if removeBlock(route) == 0 {
				return fault.ErrMissed
			}
			return nil
		}); err != nil {
			return err
		}
		return s.awaitRepair(shop)
	})
}

// deleteCompanion takes the canary's upstream from an Ingress. A VirtualServer's companion carries no traffic.
func deleteCompanion(s *strike) error {
	return s.onShop(s.shops, s.isSplit, func(shop *shop) error {
		companions, err := shop.Companions(s.ctx)
		if err != nil || len(companions) == 0 {
			return errors.Join(err, fault.ErrMissed)
		}
		if shop.Kind == scenario.Ingress {
			s.Cuts, s.Displaces = []int{http.StatusBadGateway}, true
		}
		return errors.Join(ignoreGone(shop.Servers().Delete(s.ctx, companions[0].GetName(), metav1.DeleteOptions{})), s.awaitRepair(shop))
	})
}

// restore leaves the host with no route for a moment, and then with a block but no companion.
func restore(s *strike) error {
	return s.onShop(s.shops, s.isSplit, func(shop *shop) error {
		shop.steering.Lock()
		defer shop.steering.Unlock()
		s.Cuts, s.Displaces, s.LosesJournal = []int{http.StatusNotFound, http.StatusBadGateway}, true, true
		if err := fault.RestoreFromBackup(s.ctx, sb, shop.Shop); err != nil {
			return err
		}
		return s.awaitRepair(shop)
	})
}

// awaitRepair waits until the route has the latest intent's weight and the companion for it, on every replica.
func (s *strike) awaitRepair(shop *shop) error {
	err := s.until("the split of "+shop.String()+" to be put right", func() (bool, error) {
		records, journalErr := shop.Records(s.ctx)
		route, routeErr := shop.GetRoute(s.ctx)
		companions, companionErr := shop.Companions(s.ctx)
		latest := journal.Replay(records).Latest
		if err := errors.Join(journalErr, routeErr, companionErr); err != nil || latest == nil {
			return false, err
		}
		weight := readRoute(route).Weight
		return weight == latest.Intent.Canary.Weight && (weight == 0 || len(companions) > 0), nil
	})
	return errors.Join(err, s.catchUp(shop.street))
}
