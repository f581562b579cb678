package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"github.com/ordo/ordo/examples/orders/sandbox"
)

// A fleet is two instances of the service, which share a database and a Redis.
type fleet struct {
	urls  [2]string
	db    *gorm.DB
	redis *redis.Client
}

func TestShop(t *testing.T) {
	servers, err := sandbox.Start(t.Context())
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("ORDO_TEST_REQUIRE") != "1" {
		t.Skip(err)
	}
	check(t, err)
	defer servers.Stop()
	options, err := redis.ParseURL(servers.RedisURL)
	check(t, err)

	check(t, withShop(t.Context(), servers.DSN, servers.RedisURL, func(a *Shop) error {
		return withShop(t.Context(), servers.DSN, servers.RedisURL, func(b *Shop) error {
			f := &fleet{db: a.db, redis: redis.NewClient(options)}
			defer f.redis.Close()
			for i, shop := range []*Shop{a, b} {
				server := httptest.NewServer(routes(shop))
				defer server.Close()
				f.urls[i] = server.URL
			}
			t.Run("transfers", f.testTransfers)
			t.Run("orders", f.testOrders)
			t.Run("lines", f.testLines)
			t.Run("invoices", f.testInvoices)
			return nil
		})
	}))
}

func (f *fleet) testTransfers(t *testing.T) {
	statuses := f.atOnce(t, 40, func(i int) (path, body string) {
		return "/transfers", []string{`{"from": 1, "to": 2, "amount": 10}`, `{"from": 2, "to": 1, "amount": 3}`}[i/2%2]
	})
	equal(t, statuses[http.StatusOK], 40)
	equal(t, f.post(t, 0, "/transfers", `{"from": 1, "to": 2, "amount": 861}`, nil), http.StatusBadRequest)
	equal(t, f.post(t, 0, "/transfers", `{"from": 1, "to": 3, "amount": 1}`, nil), http.StatusNotFound)
	equal(t, f.column(t, "SELECT balance FROM funds ORDER BY id"), "860 1140")
}

func (f *fleet) testOrders(t *testing.T) {
	// The number is the primary key, so a repeat would be refused.
	for range 3 {
		statuses := f.atOnce(t, 20, func(int) (path, body string) { return "/tenants/acme/orders", "" })
		equal(t, statuses[http.StatusOK], 20)
		check(t, f.redis.FlushAll(t.Context()).Err())
	}
}

func (f *fleet) testLines(t *testing.T) {
	order := f.placeOrder(t, "acme")
	check(t, f.db.Create(&Line{Tenant: "acme", OrderNumber: order, ID: 41}).Error)
	f.atOnce(t, 6, func(int) (path, body string) { return "/tenants/acme/orders/" + order + "/lines?item=tea", "" })
	equal(t, f.column(t, "SELECT id FROM `lines` ORDER BY id"), "41 42 43 44 45 46 47")
	equal(t, f.post(t, 0, "/tenants/ACME/orders/"+order+"/lines", "", nil), http.StatusNotFound)
}

func (f *fleet) testInvoices(t *testing.T) {
	var orders []string
	for range 5 {
		orders = append(orders, f.placeOrder(t, "globex"))
	}
	// Each order is billed three times, so two transactions in three roll back.
	statuses := f.atOnce(t, 15, func(i int) (path, body string) { return "/tenants/globex/orders/" + orders[i/3] + "/invoice", "" })
	equal(t, statuses[http.StatusConflict], 10)
	equal(t, f.post(t, 0, "/tenants/globex/orders/"+f.placeOrder(t, "globex")+"/invoice", "", nil), http.StatusOK)
	equal(t, f.column(t, "SELECT RIGHT(number, 5) FROM invoices ORDER BY number"), "00001 00002 00003 00004 00005 00006")
}

func (f *fleet) placeOrder(t *testing.T, tenant string) string {
	var order Order
	equal(t, f.post(t, 0, fmt.Sprintf("/tenants/%s/orders", tenant), "", &order), http.StatusOK)
	return order.Number
}

// atOnce sends n requests together, to both instances, and counts the answers by status.
func (f *fleet) atOnce(t *testing.T, n int, request func(i int) (path, body string)) map[int]int {
	statuses := make([]int, n)
	var callers sync.WaitGroup
	for i := range n {
		path, body := request(i)
		callers.Go(func() { statuses[i] = f.post(t, i%2, path, body, nil) })
	}
	callers.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func (f *fleet) post(t *testing.T, instance int, path, body string, order *Order) (status int) {
	response, err := http.Post(f.urls[instance]+path, "application/json", strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return 0
	}
	defer response.Body.Close()
	if order != nil {
		check(t, json.NewDecoder(response.Body).Decode(order))
	}
	return response.StatusCode
}

func (f *fleet) column(t *testing.T, query string) string {
	var values []string
	check(t, f.db.Raw(query).Scan(&values).Error)
	return strings.Join(values, " ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
