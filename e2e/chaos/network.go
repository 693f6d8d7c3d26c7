package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"github.com/baton/baton/internal/testkit/redistest"
)

// A route is how one process reaches Redis.
type route struct {
	Topology  string
	Sentinels []string
	Proxies   map[string]string // a node's address → that of its proxy
}

// hooks are how a test takes a safeguard out of the scripts, to see that the suite notices.
var hooks []redis.Hook

func (r route) client() redis.UniversalClient {
	o := &redis.UniversalOptions{
		Addrs: slices.Sorted(maps.Keys(r.Proxies)), IsClusterMode: r.Topology == "cluster",
		Username: user, Password: password,
		ReadTimeout: lease * 5 / 8, // as go-redis's default is to the default lease
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if proxy, ok := r.Proxies[addr]; ok {
				addr = proxy
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}
	if r.Topology == "sentinel" {
		o.Addrs, o.MasterName = r.Sentinels, redistest.MasterName
	}
	rdb := redis.NewUniversalClient(o)
	for _, hook := range hooks {
		rdb.AddHook(hook)
	}
	return rdb
}

// A network is one process's proxies, one for each node.
type network struct {
	route
	proxies []*toxiproxy.Proxy
}

func (r *round) newNetwork() (*network, error) {
	n := &network{route: route{r.topology, r.servers.sentinels, map[string]string{}}}
	owner := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()) // it never listens
	for _, node := range r.servers.nodes {
		proxy := toxiproxy.NewProxy(owner, node.Addr(), "127.0.0.1:0", node.Addr())
		if err := proxy.Start(); err != nil {
			n.close()
			return nil, err
		}
		n.proxies, n.Proxies[node.Addr()] = append(n.proxies, proxy), proxy.Listen
	}
	return n, nil
}

func (n *network) close() {
	for _, proxy := range n.proxies {
		proxy.Stop()
	}
}

// faults are made of toxics. One of type timeout drops all data, and closes the connection as it goes.
func (n *network) faults() []fault {
	const ms = time.Millisecond
	return []fault{
		{"delayed calls", func(d dice) error {
			return n.poison(d.between(500*ms, 2000*ms), "latency", "upstream", `{"latency": 150, "jitter": 150}`)
		}},
		{"cut connections", func(dice) error { return n.poison(10*ms, "timeout", "upstream", "{}") }},
		n.lostReplies(),
		{"silence past the lease", func(d dice) error {
			return n.poison(d.between(lease, lease+2000*ms), "timeout", "upstream", "{}")
		}},
	}
}

func (n *network) lostReplies() fault {
	return fault{"lost replies", func(d dice) error {
		return n.poison(d.between(100*time.Millisecond, 800*time.Millisecond), "timeout", "downstream", "{}")
	}}
}

func (n *network) poison(lasting time.Duration, sort, stream, attributes string) (err error) {
	toxic := fmt.Sprintf(`{"name": "fault", "type": %q, "stream": %q, "attributes": %s}`, sort, stream, attributes)
	for _, proxy := range n.proxies {
		_, failure := proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
		err = errors.Join(err, failure)
	}
	time.Sleep(lasting)
	for _, proxy := range n.proxies {
		err = errors.Join(err, proxy.Toxics.RemoveToxic(context.Background(), "fault"))
	}
	return err
}
