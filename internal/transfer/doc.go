// Package transfer moves counters into and out of a namespace: as CSV or JSON
// Lines, and from the plain Redis keys of a hand-written recipe.
//
// Every source yields [Record] values, and [Load] applies them. It only moves
// counters forward, so a load that failed halfway is mended by running it
// again. For the same reason a number that is too high cannot be taken back,
// and one that is too low means repeats. So whatever may have been changed on
// the way, by a spreadsheet for one, is refused and never guessed at.
package transfer
