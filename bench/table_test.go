package bench

import (
	"slices"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

func versus(ordo string, peers []string, more ...string) []string {
	return slices.Concat([]string{ordo}, peers, more)
}

var table = []row{
	{title: "one counter, 256 callers", work: work{Callers: 256}, contenders: versus(ordoNext, bareINCR), goals: []goal{times(3), tail(0.999, 1)}},
	{title: "one counter, 64 callers", work: work{Callers: 64}, contenders: versus(ordoNext, bareINCR), goals: []goal{times(1.5)}},
	{title: "one counter, 8 callers", work: work{Callers: 8}, contenders: versus(ordoNext, bareINCR, plainINCR), goals: []goal{times(1)}},
	{title: "one counter, 1 caller", work: work{Callers: 1}, contenders: versus(ordoNext, bareINCR, plainINCR), goals: []goal{times(0.9)}},
	{title: "one counter, 4 processes of 64 callers", work: work{Callers: 64}, processes: 4, contenders: versus(ordoNext, bareINCR), goals: []goal{times(1)}},
	{title: "one serial, 256 callers", work: work{Callers: 256}, contenders: versus(ordoSerial, bareINCR), goals: []goal{times(2.5)}},
	{title: "serials beside plain numbers", work: work{Callers: 256}, contenders: []string{ordoSerial, ordoNext}, goals: []goal{times(0.8)}},
	{title: "batches of 10,000 beside plain numbers", work: work{Callers: 256}, contenders: []string{ordoBatch, ordoNext}, goals: []goal{times(0.8)}},
	{title: "10,000 counters, uniform", work: work{Callers: 256, Keys: 10_000}, leadIn: 12 * time.Second, contenders: versus(ordoNext, bareINCR, usualRecipe), goals: []goal{times(1.3)}},
	{title: "10,000 counters, Zipf", work: work{Callers: 256, Keys: 10_000, Zipf: true}, leadIn: 12 * time.Second, contenders: versus(ordoNext, bareINCR), goals: []goal{times(2)}},
	{title: "10,000 counters, in bursts", work: work{Callers: 256, Keys: 10_000}, warmUp: 12 * time.Second, contenders: versus(ordoNext, bareINCR), goals: []goal{times(0)}},
	{title: "1,000,000 counters, Zipf", work: work{Callers: 256, Keys: 1_000_000, Zipf: true}, leadIn: 12 * time.Second, contenders: versus(ordoNext, bareINCR), goals: []goal{times(0)}},
	{title: "new parents: a floor and three numbers, 64 callers", work: work{Callers: 64}, contenders: []string{ordoParents, seededRow}, goals: []goal{times(2)}},
	{title: "new parents beside the usual recipe", work: work{Callers: 64}, contenders: []string{ordoParents, seededRecipe}, goals: []goal{times(0)}},
	{title: "blocks in process, 1,000 numbers a call", work: work{Callers: 1}, contenders: []string{ordoBlocks, atomicAdd}, goals: []goal{times(0.5)}},

	{title: "1 ms away: one counter, 1 caller", work: work{Callers: 1}, delay: time.Millisecond, contenders: versus(ordoNext, bareINCR), goals: []goal{aboutOneTrip}},
	{title: "1 ms away: one counter, 16 callers", work: work{Callers: 16}, delay: time.Millisecond, contenders: versus(ordoNext, bareINCR), goals: []goal{aboutOneTrip}},
	{title: "1 ms away: one counter, 256 callers", work: work{Callers: 256}, delay: time.Millisecond, contenders: versus(ordoNext, bareINCR), goals: []goal{aboutOneTrip}},

	{title: "no Redis: embedded SQLite, 64 callers", work: work{Callers: 64}, noRedis: true, database: testenv.SQLite, contenders: []string{ordoNext, counterRow}, goals: []goal{times(10)}},
	{title: "no Redis: PostgreSQL, 64 callers", work: work{Callers: 64}, noRedis: true, contenders: []string{ordoNext, counterRow}, goals: []goal{times(10)}},
	{title: "gapless: PostgreSQL, 32 transactions", work: work{Callers: 32}, noRedis: true, contenders: []string{ordoGapless, rowInTransaction}, goals: []goal{times(0.9)}},
	{title: "gapless: MariaDB, 32 transactions", work: work{Callers: 32}, noRedis: true, database: testenv.MySQL, contenders: []string{ordoGapless, rowInTransaction}, goals: []goal{times(0.9)}},
	{title: "gapless: SQLite, 32 transactions", work: work{Callers: 32}, noRedis: true, database: testenv.SQLite, contenders: []string{ordoGapless, rowInTransaction}, goals: []goal{times(0.9)}},

	{title: "locks: distinct keys, 256 callers", work: work{Callers: 256}, contenders: versus(ordoLock, lockPeers), goals: []goal{times(3)}},
	{title: "locks: one key, 4 processes of 16", work: work{Callers: 16, Keys: 1}, processes: 4, contenders: versus(ordoLock, lockPeers, patientLockPeer), goals: []goal{times(20), tail(0.99, 0.05), poorest(0.8)}},
	{title: "locks: the same, held for 1 ms", work: work{Callers: 16, Keys: 1, Hold: time.Millisecond}, processes: 4, contenders: versus(ordoLock, lockPeers, patientLockPeer), goals: []goal{inUse(0.9), times(0)}},
	{title: "locks: 1 caller", work: work{Callers: 1}, contenders: versus(ordoLock, lockPeers), goals: []goal{times(0.9)}},
	{title: "locks: fenced transaction, 16 callers", work: work{Callers: 16}, contenders: []string{ordoFenced, forUpdate}, goals: []goal{times(0.9)}},
	{title: "locks: while 100,000 are held", work: work{Callers: 256}, contenders: []string{ordoHolding, ordoLock}, goals: []goal{times(0)}},
	{title: "1 ms away: a free lock, 1 caller", work: work{Callers: 1, UntilGranted: true}, delay: time.Millisecond, contenders: versus(ordoLock, lockPeers[2:]), goals: []goal{aboutOneTrip}},
	{title: "1 ms away: a free lock, 16 callers", work: work{Callers: 16, UntilGranted: true}, delay: time.Millisecond, contenders: versus(ordoLock, lockPeers[2:]), goals: []goal{aboutOneTrip}},
	{title: "1 ms away: a free lock, 256 callers", work: work{Callers: 256, UntilGranted: true}, delay: time.Millisecond, contenders: versus(ordoLock, lockPeers[2:]), goals: []goal{aboutOneTrip}},

	{title: "HTTP: one number", work: work{Callers: 64}, start: underWrk("number"), contenders: []string{ordoServe, plainService}, goals: []goal{times(2.5)}},
	{title: "HTTP: one number beside an empty handler", work: work{Callers: 64}, start: underWrk("number"), contenders: []string{ordoServe, emptyService}, goals: []goal{times(0.75)}},
	{title: "HTTP: batches of 100", work: work{Callers: 64}, start: underWrk("batch"), contenders: []string{ordoServe, plainService}, goals: []goal{times(2.5)}},
	{title: "HTTP: acquires and releases", work: work{Callers: 64}, warmUp: 6 * time.Second, start: underWrk("lock"), contenders: []string{ordoServe, plainService}, goals: []goal{times(2.5)}},
	{title: "HTTP: 1,000,000 cold counters", work: work{Callers: 64}, start: underWrk("scattered"), contenders: []string{ordoServe, plainService}, goals: []goal{times(0)}},

	{title: "command: Redis and PostgreSQL", work: work{Callers: 1}, contenders: []string{ordoCommand, psql}, goals: []goal{times(1)}},
	{title: "command: embedded", work: work{Callers: 1}, contenders: []string{ordoCommandEmbedded, psql}, goals: []goal{times(1)}},
}

var smokeRows = []string{"one counter, 8 callers", "new parents: a floor and three numbers, 64 callers"}
