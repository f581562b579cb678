package bench

import (
	"math"
	"slices"
	"testing"
	"time"
)

// A result is one contender's round.
type result struct {
	Calls       int
	Rate        float64 // calls a second
	PerCaller   []int
	Latencies   histogram
	Allocations uint64
	Held        float64 // the share of the time spent inside a lock
	RedisCPU    float64 // seconds
}

// add counts in another process's result for the same round.
func (r *result) add(other result) {
	r.Calls += other.Calls
	r.Rate += other.Rate
	r.PerCaller = append(r.PerCaller, other.PerCaller...)
	r.Latencies.merge(&other.Latencies)
	r.Allocations += other.Allocations
	r.Held += other.Held
}

// poorest is the calls of the caller that made fewest, as a share of the mean.
func (r result) poorest() float64 {
	return float64(slices.Min(r.PerCaller)*len(r.PerCaller)) / float64(r.Calls)
}

// A histogram has 32 buckets for each doubling, so a quantile is within about 1%.
type histogram [36 * bucketsPerDoubling]uint32

const bucketsPerDoubling = 32

func (h *histogram) add(d time.Duration) {
	h[min(int(math.Log2(float64(max(d, 1)))*bucketsPerDoubling), len(h)-1)]++
}

func (h *histogram) merge(other *histogram) {
	for i, count := range other {
		h[i] += count
	}
}

// quantile is in seconds.
func (h *histogram) quantile(q float64) float64 {
	var total, below float64
	for _, count := range h {
		total += float64(count)
	}
	for i, count := range h {
		if below += float64(count); below >= q*total {
			return math.Exp2((float64(i)+0.5)/bucketsPerDoubling) / 1e9
		}
	}
	return 0
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func TestQuantiles(t *testing.T) {
	var h histogram
	for i := range 1000 {
		h.add(time.Duration(i+1) * time.Millisecond)
	}
	for _, q := range []float64{0.5, 0.99, 0.999} {
		if got := h.quantile(q); math.Abs(got/q-1) > 0.015 {
			t.Errorf("quantile %v is %v s", q, got)
		}
	}
}
