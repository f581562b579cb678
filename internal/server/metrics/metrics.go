// Package metrics turns the library's events and the service's requests into
// Prometheus metrics, and keeps each sequence's last two minutes for the console.
//
// Labels are bounded whatever the callers send: they are routes, codes and a limited number of names.
package metrics

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ordo/ordo"
)

// Metrics is the handler of /metrics, and the client's observer.
type Metrics struct {
	http.Handler
	sequences names[*sequence]
	locks     names[*lock]

	requests       *prometheus.HistogramVec
	problems       *prometheus.CounterVec
	refills        prometheus.Histogram
	redisLosses    prometheus.Counter
	ledgerRestores prometheus.Counter
}

type lock struct {
	waits, holds       prometheus.Observer
	busy, failed, lost prometheus.Counter
}

var seconds = []float64{.0005, .001, .0025, .005, .01, .025, .1, .5, 2.5, 10, 60}

// New returns metrics with a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, labels)
	}
	m := &Metrics{
		Handler:        promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:       histogram("ordo_http_request_seconds", "Time to answer a request.", "route"),
		problems:       counter("ordo_http_problems_total", "Requests that were refused or failed.", "route", "code"),
		refills:        auto.NewHistogram(prometheus.HistogramOpts{Name: "ordo_refill_seconds", Help: "Time to reserve numbers in the ledger.", Buckets: seconds}),
		redisLosses:    counter("ordo_redis_losses_total", "Times that Redis was seen to have lost data.").WithLabelValues(),
		ledgerRestores: counter("ordo_ledger_restores_total", "Times that the ledger was seen to be behind what it had confirmed.").WithLabelValues(),
	}

	issued := counter("ordo_numbers_issued_total", "Numbers issued.", "sequence")
	skipped := counter("ordo_numbers_skipped_total", "Numbers that were reserved and given up.", "sequence")
	refills := counter("ordo_refills_total", "Reservations in the ledger.", "sequence")
	m.sequences.create = func(name string) *sequence {
		s := &sequence{issued: issued.WithLabelValues(name), skipped: skipped.WithLabelValues(name), refills: refills.WithLabelValues(name)}
		auto.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "ordo_sequence_used_ratio", Help: "Share of its range that the fullest recently used counter has issued.",
			ConstLabels: prometheus.Labels{"sequence": name},
		}, func() float64 { return s.activity(tickNow()).Used })
		return s
	}

	waits := histogram("ordo_lock_wait_seconds", "Time from asking for a lock to being granted it.", "lock")
	holds := histogram("ordo_lock_hold_seconds", "Time for which a lock was held.", "lock")
	refusals := counter("ordo_lock_refusals_total", "Requests for a lock that ended without it.", "lock", "reason")
	losses := counter("ordo_lock_losses_total", "Holders that were found to have lost their lock.", "lock")
	m.locks.create = func(name string) *lock {
		return &lock{
			waits: waits.WithLabelValues(name), holds: holds.WithLabelValues(name), lost: losses.WithLabelValues(name),
			busy: refusals.WithLabelValues(name, "busy"), failed: refusals.WithLabelValues(name, "failed"),
		}
	}
	return m
}

// Observe is for [ordo.Config.Observe].
func (m *Metrics) Observe(e ordo.Event) {
	switch e.Kind {
	case ordo.EventIssued:
		if e.Err == nil {
			m.sequences.get(e.Name).record(tickNow(), e.Count, e.Used)
		}
	case ordo.EventRefilled:
		m.sequences.get(e.Name).refills.Inc()
		m.refills.Observe(e.Duration.Seconds())
	case ordo.EventSkipped:
		m.sequences.get(e.Name).skipped.Add(max(float64(e.Count), 0))
	case ordo.EventRedisLoss:
		m.redisLosses.Inc()
	case ordo.EventLedgerRestored:
		m.ledgerRestores.Inc()
	case ordo.EventLockWaited:
		switch l := m.locks.get(e.Name); {
		case e.Err == nil:
			l.waits.Observe(e.Duration.Seconds())
		case errors.Is(e.Err, ordo.ErrBusy):
			l.busy.Inc()
		default:
			l.failed.Inc()
		}
	case ordo.EventLockHeld:
		if l := m.locks.get(e.Name); e.Err == nil {
			l.holds.Observe(e.Duration.Seconds())
		} else {
			l.lost.Inc()
		}
	}
}

// A Route measures the requests to one route.
type Route struct {
	took     prometheus.Observer
	problems *prometheus.CounterVec
}

// Route returns the measures of the named route.
func (m *Metrics) Route(name string) Route {
	return Route{m.requests.WithLabelValues(name), m.problems.MustCurryWith(prometheus.Labels{"route": name})}
}

// Took records a request.
func (r Route) Took(d time.Duration) { r.took.Observe(d.Seconds()) }

// Failed records the problem with which a request ended.
func (r Route) Failed(code string) { r.problems.WithLabelValues(code).Inc() }
