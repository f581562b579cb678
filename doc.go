// Package ordo gives a fleet of services business numbers and locks on Redis,
// and stays right when that Redis restarts, evicts or fails over.
//
// [Open] a [Client], and declare what the application needs, once:
//
//   - a [Sequence] counts per parent and tenant: line 1, 2, 3 of each order;
//   - a [Serial] is a sequence with a pattern: 20200228000001;
//   - a [Lock] lets one caller at a time work on an entity: fund 77.
//
// The [Ledger], a small SQL table, is authoritative for numbers, and Redis is a
// cache in front of it. When Redis loses data, numbers may be skipped, and are
// never repeated. Locks live in Redis alone: after a loss it grants none until
// every holder that it may have forgotten has stopped. When a store does not
// answer, calls fail with [ErrUnavailable], and never guess.
//
// Package sqlledger opens a ledger, package embedded one that needs no server,
// and package ordotest gives a test a client in one line.
package ordo
