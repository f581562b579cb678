package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"gorm.io/gorm"

	"github.com/ordo/ordo"
)

func routes(shop *Shop) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /tenants/{tenant}/orders", endpoint(func(ctx context.Context, _ *http.Request) (Order, error) {
		return shop.PlaceOrder(ctx)
	}))
	mux.Handle("POST /tenants/{tenant}/orders/{order}/lines", endpoint(func(ctx context.Context, r *http.Request) (Line, error) {
		return shop.AddLine(ctx, r.PathValue("order"), r.FormValue("item"))
	}))
	mux.Handle("POST /tenants/{tenant}/orders/{order}/invoice", endpoint(func(ctx context.Context, r *http.Request) (Invoice, error) {
		return shop.Bill(ctx, r.PathValue("order"))
	}))
	mux.Handle("POST /transfers", endpoint(func(ctx context.Context, r *http.Request) ([]Fund, error) {
		var transfer struct{ From, To, Amount int64 }
		if err := json.NewDecoder(r.Body).Decode(&transfer); err != nil {
			return nil, fmt.Errorf("%w: %w", errRefused, err)
		}
		return shop.Transfer(ctx, transfer.From, transfer.To, transfer.Amount)
	}))
	return http.MaxBytesHandler(mux, 4096)
}

// endpoint puts the tenant in the context, and answers with the result as JSON.
func endpoint[T any](handle func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(ordo.WithTenant(r.Context(), r.PathValue("tenant")), r)
		switch {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result)
		case errors.Is(err, errRefused), errors.Is(err, ordo.ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, gorm.ErrRecordNotFound):
			http.Error(w, "not found", http.StatusNotFound)
		case errors.Is(err, gorm.ErrDuplicatedKey):
			http.Error(w, "it exists already", http.StatusConflict)
		case errors.Is(err, ordo.ErrBusy), errors.Is(err, ordo.ErrLost), errors.Is(err, ordo.ErrUnavailable):
			slog.Warn("try again", "path", r.URL.Path, "error", err)
			http.Error(w, "try again", http.StatusServiceUnavailable)
		default:
			slog.Error("failed", "path", r.URL.Path, "error", err)
			http.Error(w, "internal error", http.StatusInternalServerError)
		}
	}
}
