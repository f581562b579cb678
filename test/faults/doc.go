// Package faults tests Ordo's promises on real servers and processes, while they fail.
//
// A lane is one deployment, three client processes and a deck of faults, which a
// seed shuffles. The clients take numbers and make transfers with Ordo, and with
// plain INCR and SET NX on the same Redis, and package history judges both. A lane
// fails if Ordo breaks a promise, if a fault did not bite, or if the plain recipes
// came through a fault that must hurt them.
//
// go test plays each deck once. scripts/faults plays them for longer, under load.
// To read the suite, start with lanes_test.go and run_test.go.
package faults
