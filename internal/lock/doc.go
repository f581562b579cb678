// Package lock grants locks that stay exclusive when Redis loses data.
//
// A store keeps one first-in, first-out queue of entries for each lock. The
// entries at its head hold the lock, as many as the strictest of them allows.
// An entry lapses unless its process keeps asking, and has an id of its own, so
// any request may arrive twice.
//
// The store is authoritative only for a while. A holder trusts its lock for the
// shorter of its lease and the grace period, less a margin, counted on its own
// clock from when its last confirmed request was sent. A Redis shard that may
// have forgotten a holder grants nothing for one grace period, which outlasts
// that trust. What this cannot cover (two primaries, a frozen holder) is left to
// the fence: tokens follow the store's clock, so they rise across a loss too.
//
// In a process, a [Hold] has one seat for each of its keys. The seats that want
// one lock wait in a line, and a claim in the store's queue stands for them all.
// A granted claim passes from seat to seat for a short turn. One mutex guards
// all that, and one timer serves it.
//
// To follow one call, read acquire.go, line.go and claim.go. The rules of the
// queue are in lua/queue.lua for Redis, and in queue.go for a ledger.
package lock
