/* A Spin model of one counter: lua/steps.lua on two servers, and ceiling.go on the ledger.
 *
 * No number is issued twice, and none at or below a finished advance while there is
 * one primary, although Redis is emptied, restarted on old data or split in two, any
 * ticket is taken over at any time, and installs are re-sent to any primary.
 *
 *   spin -a protocol.pml && cc -O2 -DSAFETY -DCOLLAPSE -o pan pan.c && ./pan -m100000 -w26
 *
 * Pass -DSTAMP=0, -DTICKET=0, -DREPLACE=0 or -DVERSION=0 to spin to see why that guard is there.
 */
#ifndef STAMP
#define STAMP 1
#endif
#ifndef TICKET
#define TICKET 1
#endif
#ifndef REPLACE
#define REPLACE 1
#endif
#ifndef VERSION
#define VERSION 1
#endif

#define WINDOW 2
#define HIGHEST 6
#define ADVANCE_TO 3
#define MAX_TICKETS 4
#define MAX_FAULTS 2

typedef Entry { byte stamp, ticket, version, limit, left, held }
Entry entry[2];            /* on the first primary, and on its replica or snapshot */
byte replid[2] = { 1, 0 }; /* 0 on a replica */
byte ceiling, version;     /* the ledger's record */
byte tickets, faults;
bool issued[HIGHEST + 1], advancing, advanced;

#define max(a, b) ((a) > (b) -> (a) : (b))
#define e entry[server]
#define live (e.stamp == replid[server] || !STAMP && e.stamp != 0)
#define mine (live && (e.ticket == ticket || !TICKET && e.left == 0))
#define unchanged (seenVersion != 0 && (seenVersion == version || !VERSION))
#define covered max(seenTop, (unchanged -> 0 : ceiling)) /* window.ceiling */

#define assign(to, s, t, v, li, le, h) to.stamp = s; to.ticket = t; to.version = v; to.limit = li; to.left = le; to.held = h
#define erase(it) assign(it, 0, 0, 0, 0, 0, 0)
#define mirror(to, from) assign(to, from.stamp, from.ticket, from.version, from.limit, from.left, from.held)

inline reachPrimary() { if :: server = 0 :: replid[1] != 0 -> server = 1 fi }

inline takeTicket(withdraw) {
	if :: !live -> erase(e) :: else fi;
	if :: withdraw -> e.held = e.held + e.left; e.left = 0 :: else fi;
	tickets++; ticket = tickets;
	e.ticket = ticket; e.stamp = replid[server];
	seenVersion = e.version; seenTop = e.limit - e.held
}

active [2] proctype client() {
	byte server, ticket, seenVersion, seenTop;
next:
	atomic {
		ticket = 0; seenVersion = 0; seenTop = 0;
		reachPrimary();
		if
		:: live && e.left > 0 ->
			e.left--;
			assert(!issued[e.limit - e.left]);
			assert(!advanced || replid[1] != 0 || e.limit - e.left > ADVANCE_TO);
			issued[e.limit - e.left] = true;
			server = 0; goto next
		:: tickets < MAX_TICKETS -> takeTicket(false); server = 0; goto refill
		:: tickets < MAX_TICKETS && live -> takeTicket(true); server = 0; goto handBack
		:: tickets < MAX_TICKETS && !advancing -> advancing = true; takeTicket(true); server = 0; goto advance
		:: else -> server = 0; goto next
		fi
	}

refill:
	atomic {
		seenTop = covered; /* from here on, the start of the grant */
		if
		:: seenTop + WINDOW > HIGHEST -> goto next
		:: else -> ceiling = seenTop + WINDOW; version++; seenVersion = version
		fi
	}
	do
	:: atomic {
		reachPrimary();
		if
		:: mine ->
			if :: e.limit != seenTop && REPLACE -> e.left = 0 :: else fi;
			assign(e, e.stamp, 0, seenVersion, seenTop + WINDOW, e.left + WINDOW, 0)
		:: else
		fi;
		server = 0
	}
	:: goto next
	od;

handBack:
	atomic {
		if :: unchanged && seenTop < ceiling || ceiling < seenTop -> ceiling = seenTop; version++ :: else fi;
		seenVersion = 0; seenTop = 0
	}
	atomic { reachPrimary(); if :: mine -> erase(e) :: else fi; goto next }

advance:
	atomic { ceiling = max(ADVANCE_TO, covered); version++; ticket = 0; seenVersion = 0; seenTop = 0 }
	atomic { reachPrimary(); erase(e); advanced = true; goto next }
}

active proctype world() {
	do
	:: d_step { replid[1] == 0 -> mirror(entry[1], entry[0]) }
	:: d_step { faults < MAX_FAULTS -> faults++; erase(entry[0]) }
	:: d_step { faults < MAX_FAULTS -> faults++; mirror(entry[0], entry[1]); replid[0] = faults + 1 }
	:: d_step { faults < MAX_FAULTS && replid[1] == 0 -> faults++; replid[1] = faults + 1 }
	od
}
