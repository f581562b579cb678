// Package counter hands out numbers that never repeat.
//
// The ledger is authoritative. It holds a ceiling for each counter, and grants
// disjoint windows of numbers by raising it. Redis is a cache that holds the
// current window and hands it out in order. So Redis may lose anything at any
// time, and the worst that follows is a gap.
//
// Four guards keep old or duplicated state in Redis from being used:
//
//   - Stamp. A window counts only on a primary with the replication id that it
//     was installed under. Every restart and promotion changes that id.
//   - Ticket. A refill leaves a ticket in Redis, reserves in the ledger, and installs
//     the window only if its ticket is still there, so at most once.
//   - Replace. A grant that starts right after the window extends it. Any other replaces it.
//   - Version. The unused end of a window goes back to the ledger only after it was
//     withdrawn from Redis, and only if the record is unchanged since that grant.
//
// protocol.pml is a model of them. To follow one number, read take.go, then
// refill.go for when the window is empty, and ceiling.go for the arithmetic.
package counter
