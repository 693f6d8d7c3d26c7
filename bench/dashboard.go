package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

func init() {
	register(comparison{
		name: "dashboard", work: "the slowest page, over HTTP, with a million jobs queued, 100,000 dead and 1,000 running",
		unit: "ms", lowerIsBetter: true, limit: 100, contenders: []contender{{baton, slowestPage}},
	}, comparison{
		name: "dashboard-tenant", work: "the slowest page, over HTTP, with a million jobs of one tenant queued",
		unit: "ms", lowerIsBetter: true, limit: 100, contenders: alone(slowestTenantPage),
	})
}

func slowestPage(t *trial) (float64, error) {
	f, err := newBusyFleet(t)
	if err != nil {
		return 0, err
	}
	cursor, err := f.deepCursor(t, admin.Filter{State: worker.Ready})
	if err != nil {
		return 0, err
	}
	dead, err := f.admin.Jobs(t.ctx, admin.Filter{State: worker.Dead}, "", 1)
	if err != nil {
		return 0, err
	}
	return timePages(t, f.client, []page{
		{"", "queue-9"}, {"?last=24h", "queue-9"}, {"?last=30d", "queue-9"}, {"queues", "queue-9"}, {"queue?name=queue-7", "kind-97"},
		{"jobs", "company-"}, {"jobs?state=dead", "reset by peer"}, {"jobs?kind=kind-7", "company-"}, {"jobs?tag=acme", "reset by peer"},
		{"jobs?state=ready&cursor=" + url.QueryEscape(cursor), "company-"}, {"jobs?state=dead&q=nowhere", "0 found in"},
		{"jobs?state=ready&q=" + url.QueryEscape("company: nowhere 503"), "0 found in"},
		{"job?id=" + dead.Jobs[0].ID, "reset by peer"}, {"workers", "company-"}, {"incidents", "reset by peer"},
		{"alerts", "No monitor"}, {"recurring", "No recurring"}, {"limits", "No limit"}, {"scaling", "No autoscaler"},
	})
}

// slowestTenantPage has one tenant with a million jobs queued and 4,000 scheduled, beside a small one.
func slowestTenantPage(r rig) (float64, error) {
	err := errors.Join(r.fillTenant(1, 4000, worker.After(time.Hour)), r.fillTenant(1, r.size(1_000_000)), r.fillTenant(2, 10))
	if err != nil {
		return 0, err
	}
	return timePages(r.trial, r.client, []page{
		{"", "default"}, {"tenants", "Tenants"}, {"tenant?name=1", "4,000"}, {"tenant?name=2", "Ready"}, {"jobs?tenant=1", "bench.tenant"},
		{"jobs?tenant=1&state=ready", "bench.tenant"}, {"jobs?tenant=1&state=scheduled", "bench.tenant"}, {"jobs?tenant=2&state=ready", "bench.tenant"},
	})
}

type page struct{ address, shows string }

// timePages returns the milliseconds of the slowest.
func timePages(t *trial, client *worker.Client, pages []page) (float64, error) {
	handler, err := web.New(client, web.Config{Auth: web.Loopback()})
	if err != nil {
		return 0, err
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	var slowest time.Duration
	for _, page := range pages {
		times := make([]time.Duration, 5)
		for i := range times {
			times[i], err = timePage(server.URL+"/"+page.address, page.shows)
			if err != nil {
				return 0, err
			}
		}
		slices.Sort(times)
		slowest = max(slowest, times[len(times)/2])
		t.note += fmt.Sprintf("\n    %6.1f ms  /%.40s", times[len(times)/2].Seconds()*1000, page.address)
	}
	return slowest.Seconds() * 1000, nil
}

func timePage(address, shows string) (time.Duration, error) {
	began := time.Now()
	response, err := http.Get(address)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), shows)) {
		err = fmt.Errorf("%s answered %s, and should show %q", address, response.Status, shows)
	}
	return time.Since(began), err
}
