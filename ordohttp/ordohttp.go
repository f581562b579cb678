// Package ordohttp runs net/http handlers under Ordo's locks.
package ordohttp

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/ordo/ordo"
)

// Locked returns middleware that serves each request while it holds the request's key.
// The request's context is then the hold's, so [ordo.Token] and the fence work with it.
//
// A busy lock is answered with 409 and Retry-After, a bad key or tenant with 400,
// and any other failure with 503. That includes a lock that was lost before the
// handler began its answer. If it was lost later, the answer is aborted.
func Locked(lock *ordo.Lock, key func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			response := &response{ResponseWriter: w}
			err := lock.Do(r.Context(), key(r), func(ctx context.Context) error {
				next.ServeHTTP(response, r.WithContext(ctx))
				return nil
			})
			if err != nil && response.begun {
				panic(http.ErrAbortHandler)
			} else if err != nil {
				refuse(w, err)
			}
		})
	}
}

// refuse leaves out who holds the lock: host names are not for the public.
func refuse(w http.ResponseWriter, err error) {
	switch busy, isBusy := errors.AsType[*ordo.BusyError](err); {
	case isBusy:
		w.Header().Set("Retry-After", strconv.Itoa(int(busy.RetryAfter().Seconds())))
		http.Error(w, "Another request is working on this. Try again shortly.", http.StatusConflict)
	case errors.Is(err, ordo.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		http.Error(w, "The lock for this request could not be taken or kept.", http.StatusServiceUnavailable)
	}
}

// A response notes whether the handler has begun its answer.
type response struct {
	http.ResponseWriter
	begun bool
}

func (r *response) WriteHeader(status int) {
	r.begun = true
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(b []byte) (int, error) {
	r.begun = true
	return r.ResponseWriter.Write(b)
}

func (r *response) Flush() {
	r.begun = true
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

// Unwrap serves [http.ResponseController].
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
