package audit

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
)

// numbers is the multiset of each counter's numbers, as a sparse bitmap.
type numbers struct {
	ids    map[string]int // of the counters, by key
	words  map[place]uint64
	extras map[place]uint64 // how many more rows than one a number has
}

// A place is one of a counter's numbers, or in words, a run of 64 of them.
type place struct {
	counter int
	at      int64
}

func newNumbers() *numbers {
	return &numbers{ids: map[string]int{}, words: map[place]uint64{}, extras: map[place]uint64{}}
}

func (s *numbers) has(counter string) bool {
	_, found := s.ids[counter]
	return found
}

func (s *numbers) add(counter string, n int64) {
	id, found := s.ids[counter]
	if !found {
		id = len(s.ids)
		s.ids[counter] = id
	}
	word, bit := place{id, n >> 6}, uint64(1)<<(n&63)
	if s.words[word]&bit != 0 {
		s.extras[place{id, n}]++
	}
	s.words[word] |= bit
}

// counters yields, in order of key, each counter's numbers in order, with how many rows each has.
func (s *numbers) counters() iter.Seq2[string, iter.Seq2[int64, uint64]] {
	return func(yield func(string, iter.Seq2[int64, uint64]) bool) {
		byCounter := make([][]int64, len(s.ids))
		for word := range s.words {
			byCounter[word.counter] = append(byCounter[word.counter], word.at)
		}
		for _, counter := range slices.Sorted(maps.Keys(s.ids)) {
			if id := s.ids[counter]; !yield(counter, s.of(id, byCounter[id])) {
				return
			}
		}
	}
}

func (s *numbers) of(counter int, words []int64) iter.Seq2[int64, uint64] {
	return func(yield func(int64, uint64) bool) {
		slices.Sort(words)
		for _, at := range words {
			for left := s.words[place{counter, at}]; left != 0; left &= left - 1 {
				n := at<<6 + int64(bits.TrailingZeros64(left))
				if !yield(n, 1+s.extras[place{counter, n}]) {
					return
				}
			}
		}
	}
}
