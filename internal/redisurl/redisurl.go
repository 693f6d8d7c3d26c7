// Package redisurl opens the Redis that a URL names. The scheme gives the topology, which go-redis's own
// URLs leave open, and no error quotes a password.
package redisurl

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// slotRefresh is how soon a cluster's client notices that a primary which has gone silent was replaced.
const slotRefresh = 3 * time.Second

var (
	errScheme = errors.New("it must start with redis://, redis+sentinel://, redis+cluster:// or unix://, with rediss in place of redis for TLS")
	errSyntax = errors.New("it is malformed: check the port, and percent-encode any of / ? # @ & % ; or space in a password")
)

// A target is a URL taken apart. Its URL is as go-redis reads them, with only the first host.
type target struct {
	*url.URL
	topology string
	hosts    []string
	query    url.Values
	tls      url.Values
}

// Open returns a client, which has not connected yet, and the addresses in the URL.
func Open(text string) (rdb redis.UniversalClient, addresses string, err error) {
	t, err := parse(strings.TrimSpace(text))
	if err != nil {
		return nil, "", err
	}
	switch t.topology {
	case "sentinel":
		rdb, err = t.sentinel()
	case "cluster":
		rdb, err = t.cluster()
	default:
		rdb, err = t.single()
	}
	return rdb, cmp.Or(strings.Join(t.hosts, ","), t.Path), err
}

func parse(text string) (*target, error) {
	if text == "" {
		return nil, errors.New("it is empty: give one such as redis://localhost:6379")
	}
	scheme, rest, found := strings.Cut(text, "://")
	scheme, topology, _ := strings.Cut(strings.ToLower(scheme), "+")
	networked := scheme == "redis" || scheme == "rediss"
	if known := networked && (topology == "sentinel" || topology == "cluster") || topology == "" && (networked || scheme == "unix"); !found || !known {
		return nil, errScheme
	}
	end := strings.IndexAny(rest+"/", "/?#")
	authority, tail := rest[:end], rest[end:]
	if strings.ContainsAny(tail, "@#") { // a password has spilled out of its place
		return nil, errSyntax
	}
	at := strings.LastIndex(authority, "@") + 1
	t := &target{topology: topology, hosts: strings.Split(authority[at:], ","), tls: url.Values{}}
	for i, host := range t.hosts {
		u, err := url.Parse(scheme + "://" + authority[:at] + strings.TrimSpace(host) + tail)
		switch {
		case err != nil:
			return nil, errSyntax
		case topology == "" && i > 0:
			return nil, errors.New("it has several hosts: start it with redis+sentinel:// or redis+cluster://")
		case topology != "" && u.Hostname() == "":
			return nil, errors.New("a host is missing")
		case networked:
			t.hosts[i] = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), defaultPort(topology)))
			u.Host = t.hosts[i]
		}
		t.URL = cmp.Or(t.URL, u)
	}
	return t, t.parseQuery()
}

func defaultPort(topology string) string {
	if topology == "sentinel" {
		return "26379"
	}
	return "6379"
}

func (t *target) parseQuery() (err error) {
	if t.query, err = url.ParseQuery(t.RawQuery); err != nil {
		return errSyntax
	}
	for _, name := range []string{"tls_ca_file", "tls_cert_file", "tls_key_file", "tls_server_name"} {
		if value := t.take(name); value != "" {
			t.tls.Set(name, value)
		}
	}
	if len(t.tls) > 0 && t.Scheme != "rediss" {
		return errors.New("it has TLS settings, so it must start with rediss")
	}
	return nil
}

func (t *target) take(name string) string {
	defer t.query.Del(name)
	return t.query.Get(name)
}

// options has go-redis read what is left of the URL.
func options[O any](t *target, read func(string) (*O, error)) (*O, error) {
	u := *t.URL
	u.RawQuery = t.query.Encode()
	o, err := read(u.String())
	if err != nil && strings.Contains(t.RawQuery, "password") { // err may quote what followed an & in it
		return nil, errors.New("its database or one of its options is not valid: percent-encode any & in a password")
	}
	return o, err
}

func (t *target) single() (redis.UniversalClient, error) {
	o, err := options(t, redis.ParseURL)
	if err == nil {
		err = t.secure(o.TLSConfig)
	}
	if err != nil {
		return nil, err
	}
	o.ContextTimeoutEnabled = true
	return redis.NewClient(o), nil
}

func (t *target) sentinel() (redis.UniversalClient, error) {
	name, database, _ := strings.Cut(strings.TrimPrefix(t.Path, "/"), "/")
	if name == "" {
		return nil, errors.New("the name that the Sentinels know the primary by is missing, as in redis+sentinel://host:26379/mymaster")
	}
	t.Path, t.RawPath = "/"+database, ""
	username, password := t.take("sentinel_username"), t.take("sentinel_password")
	o, err := options(t, redis.ParseFailoverURL)
	if err == nil {
		err = t.secure(o.TLSConfig)
	}
	if err != nil {
		return nil, err
	}
	if o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errors.New("it asks for reads from replicas, where a job could find an old cursor: remove that option")
	}
	if t.User != nil { // go-redis took these for the Sentinels'
		o.Username, o.Password = o.SentinelUsername, o.SentinelPassword
	}
	o.SentinelUsername, o.SentinelPassword = username, password
	o.MasterName, o.SentinelAddrs, o.ContextTimeoutEnabled = name, append(o.SentinelAddrs, t.hosts[1:]...), true
	return redis.NewFailoverClient(o), nil
}

func (t *target) cluster() (redis.UniversalClient, error) {
	if database := strings.Trim(t.Path, "/"); database != "" && database != "0" {
		return nil, errors.New("a cluster has only database 0: keep applications apart with a prefix")
	}
	o, err := options(t, redis.ParseClusterURL)
	if err == nil {
		err = t.secure(o.TLSConfig)
	}
	if err != nil {
		return nil, err
	}
	o.Addrs, o.ContextTimeoutEnabled, o.ClusterStateReloadInterval = append(o.Addrs, t.hosts[1:]...), true, slotRefresh
	return redis.NewClusterClient(o), nil
}

// secure applies the TLS settings. With no name given, each server must prove the one it is dialled by.
func (t *target) secure(config *tls.Config) error {
	if config == nil {
		return nil
	}
	config.ServerName = t.tls.Get("tls_server_name")
	if file := t.tls.Get("tls_ca_file"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("tls_ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("tls_ca_file: %s holds no PEM certificate", file)
		}
	}
	if t.tls.Has("tls_cert_file") || t.tls.Has("tls_key_file") {
		pair, err := tls.LoadX509KeyPair(t.tls.Get("tls_cert_file"), t.tls.Get("tls_key_file"))
		if err != nil {
			return fmt.Errorf("tls_cert_file and tls_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
