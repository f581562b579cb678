// Package bench measures Ordo beside its peers, in one run, on servers of its own.
//
// Each row of the table names a workload, Ordo's way of doing it and the peers'.
// Every contender runs in processes of its own. They take turns for several
// rounds, and a ratio is the median over the rounds, against that round's best peer.
//
// Run it with scripts/bench. table_test.go holds the rows.
package bench
