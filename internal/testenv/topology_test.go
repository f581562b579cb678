package testenv

import (
	"crypto/tls"
	"errors"
	"testing"
)

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*Sentinel){
		"asked for": (*Sentinel).Failover,
		"on a crash": func(s *Sentinel) {
			replica := s.Replica()
			s.Primary().Kill()
			Eventually(s.t, "the sentinels to notice", func() bool { return s.Primary() == replica })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, ctx := StartSentinel(t), t.Context()
			primary, replica := s.Primary(), s.Replica()
			fail(s)
			if s.Primary() != replica || s.Replica() != primary {
				t.Fatal("the servers did not swap roles")
			}
			check(t, s.Client().Set(ctx, "k", "new", 0).Err())
			if got, err := replica.Client().Get(ctx, "k").Result(); got != "new" {
				t.Errorf("on the promoted replica k = %q, %v; want the new write", got, err)
			}
		})
	}
}

func TestClusterMovesSlotsAndFailsOver(t *testing.T) {
	t.Parallel()
	c, ctx := StartClusterWithReplicas(t), t.Context()
	check(t, c.Client().MSet(ctx, "{b}1", "one", "{b}2", "two").Err())
	slot, from, to := c.Slot("b"), c.Nodes()[0], c.Nodes()[1]
	if c.Owner(slot) != from {
		t.Fatalf("slot %d does not start on the first node", slot)
	}
	wantKeys := func(r *Redis, want int64) {
		t.Helper()
		Eventually(t, "the keys to arrive", func() bool { return r.admin.DBSize(ctx).Val() == want })
	}

	move := c.BeginMove(slot, to)
	move.Step()
	wantKeys(from, 1)
	wantKeys(to, 1)
	move.Finish()
	wantKeys(to, 2)

	wantKeys(c.Nodes()[4], 2)
	to.Kill()
	if promoted := c.Failover(to); promoted != c.Nodes()[4] || c.Owner(slot) != promoted {
		t.Fatal("the killed primary's replica does not own its slot")
	}
	c.MoveSlot(slot, from)
	if got, err := from.Client().Get(ctx, "{b}2").Result(); got != "two" {
		t.Errorf("back on the first node {b}2 = %q, %v; want two", got, err)
	}
}

func TestClusterMovesOneSlotRepeatedly(t *testing.T) {
	t.Parallel()
	c := StartCluster(t)
	check(t, c.Client().Set(t.Context(), "b", "kept", 0).Err())
	for i := range 30 {
		to := c.Nodes()[i%clusterPrimaries]
		c.MoveSlot(c.Slot("b"), to)
		if got, err := to.admin.Get(t.Context(), "b").Result(); got != "kept" {
			t.Fatalf("after move %d b = %q, %v; want kept", i, got, err)
		}
	}
}

func TestRedisTLS(t *testing.T) {
	t.Parallel()
	r := StartRedisTLS(t)
	check(t, r.Client().Ping(t.Context()).Err())
	_, err := tls.Dial("tcp", r.Addr(), nil)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("a client without the certificate got %v; want a verification error", err)
	}
}
