package metrics

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ordo/ordo"
)

func TestLabelsAreBounded(t *testing.T) {
	m := New()
	m.Observe(ordo.Event{Kind: ordo.EventIssued, Name: "\xff", Count: 1})
	for i := range 1000 {
		m.Observe(ordo.Event{Kind: ordo.EventIssued, Name: fmt.Sprint("\"\n", i), Count: 1})
		m.Observe(ordo.Event{Kind: ordo.EventLockWaited, Name: fmt.Sprint(i)})
	}
	page := httptest.NewRecorder()
	m.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for text, want := range map[string]int{
		"ordo_numbers_issued_total{":                        maxNames,
		`ordo_numbers_issued_total{sequence="(other)"} 802`: 1,
		"ordo_lock_wait_seconds_count{":                     maxNames + 1,
	} {
		if got := strings.Count(page.Body.String(), text); got != want {
			t.Errorf("%s appears %d times, want %d", text, got, want)
		}
	}
}

func TestActivity(t *testing.T) {
	s := New().sequences.get("a")
	s.record(5, 10, 0.9)
	s.record(5, 10, 0.1)
	s.record(7, 2, 0.2)
	if a := s.activity(7); fmt.Sprint(a.Rates[ticks-3:], a.Used) != "[0 10 0] 0.9" {
		t.Errorf("while a tick fills: %v", a)
	}
	if a := s.activity(7 + ticks); fmt.Sprint(a.Rates[:2], a.Used) != "[1 0] 0.2" {
		t.Errorf("two minutes later: %v", a)
	}
}
