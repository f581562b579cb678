package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A goal is a figure of Ordo's, and the bound that it should keep. A bound of 0 only reports the figure.
type goal struct {
	what   string // a format for the figure
	figure func(r race, round int) float64
	bound  float64
	atMost bool
}

func rate(r result) float64 { return r.Rate }

func latency(q float64) func(result) float64 {
	return func(r result) float64 { return r.Latencies.quantile(q) }
}

// against compares Ordo with whichever peer did best on the measure in that round.
func against(measure func(result) float64, best func([]float64) float64) func(race, int) float64 {
	return func(r race, round int) float64 {
		var peers []float64
		for _, results := range r.results[1:] {
			peers = append(peers, measure(results[round]))
		}
		return measure(r.results[0][round]) / best(peers)
	}
}

func own(measure func(result) float64) func(race, int) float64 {
	return func(r race, round int) float64 { return measure(r.results[0][round]) }
}

func times(bound float64) goal {
	return goal{what: "**%.2fx**", figure: against(rate, slices.Max), bound: bound}
}

func tail(q, bound float64) goal {
	return goal{what: fmt.Sprintf("p%.3g", 100*q) + " %.3fx", figure: against(latency(q), slices.Min), bound: bound, atMost: true}
}

var aboutOneTrip = goal{what: "p50 **%.2f** round trips", bound: 1.25, atMost: true, figure: func(r race, round int) float64 {
	return latency(0.5)(r.results[0][round]) / r.roundTrip
}}

func poorest(bound float64) goal {
	return goal{what: "poorest caller %.2f of the mean", figure: own(result.poorest), bound: bound}
}

func inUse(bound float64) goal {
	return goal{what: "in use **%.2f** of the time", figure: own(func(r result) float64 { return r.Held }), bound: bound}
}

func (r race) judge(g goal) string {
	figures := make([]float64, len(r.results[0]))
	for round := range figures {
		figures[round] = g.figure(r, round)
	}
	figure := median(figures)
	text := fmt.Sprintf(g.what, figure)
	switch {
	case g.bound == 0:
		return text
	case g.atMost && figure <= g.bound, !g.atMost && figure >= g.bound:
		return fmt.Sprintf("%s (target %g)", text, g.bound)
	}
	return fmt.Sprintf("%s (target %g, missed)", text, g.bound)
}

func (r race) typical(contender int, measure func(result) float64) float64 {
	var values []float64
	for _, round := range r.results[contender] {
		values = append(values, measure(round))
	}
	return median(values)
}

func (r race) cells(contender int) string {
	allocations := "-"
	if r.results[contender][0].Allocations > 0 {
		allocations = fmt.Sprintf("%.1f", r.typical(contender, func(r result) float64 { return float64(r.Allocations) / float64(r.Calls) }))
	}
	return fmt.Sprintf("%s | %s / %s | %s", count(r.typical(contender, rate)),
		duration(r.typical(contender, latency(0.5))), duration(r.typical(contender, latency(0.99))), allocations)
}

const heading = "| Work | Result | Ordo, calls/s | p50 / p99 | Allocs | Best peer | Calls/s | p50 / p99 | Allocs |\n|---|---|--:|--:|--:|---|--:|--:|--:|"

func (r race) line() string {
	best := 1
	for peer := 2; peer < len(r.results); peer++ {
		if r.typical(peer, rate) > r.typical(best, rate) {
			best = peer
		}
	}
	var verdicts []string
	for _, g := range r.goals {
		verdicts = append(verdicts, r.judge(g))
	}
	if r.notes[0] != "" {
		verdicts = append(verdicts, r.notes[0])
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", r.title, strings.Join(verdicts, "; "), r.cells(0), r.contenders[best], r.cells(best))
}

// details has a line for every contender.
func (r race) details() string {
	var text strings.Builder
	for i, name := range r.contenders {
		redisCPU := r.typical(i, func(r result) float64 { return r.RedisCPU / float64(r.Calls) })
		fmt.Fprintf(&text, "  %-34s %s | p99.9 %s | Redis %s a call %s\n", name, r.cells(i), duration(r.typical(i, latency(0.999))), duration(redisCPU), r.notes[i])
	}
	return text.String()
}

func count(n float64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.3gM", n/1e6)
	case n >= 999.5:
		return fmt.Sprintf("%.3gk", n/1e3)
	}
	return fmt.Sprintf("%.3g", n)
}

func duration(seconds float64) string {
	switch {
	case seconds >= 0.9995:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds >= 0.0009995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g µs", seconds*1e6)
}

func TestARatioIsAgainstEachRoundsBestPeer(t *testing.T) {
	r := race{results: [][]result{
		{{Rate: 100}, {Rate: 100}, {Rate: 100}},
		{{Rate: 50}, {Rate: 10}, {Rate: 10}},
		{{Rate: 10}, {Rate: 40}, {Rate: 20}},
	}}
	if got := r.judge(times(3)); got != "**2.50x** (target 3, missed)" {
		t.Error(got)
	}
}
