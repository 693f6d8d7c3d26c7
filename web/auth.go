package web

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/guess"
)

// An Auth says who is making a request. An error refuses it with a 403, and its text is not shown. To
// send people to a sign-in page, put your own middleware in front as well.
type Auth func(r *http.Request) (User, error)

// A User is someone who has been let in.
type User struct {
	Name     string // recorded in the timeline of each job that they act on
	ReadOnly bool   // they may look, and not act
}

// Password lets in whoever gives the password by HTTP basic authentication, under any user name. Serve
// it over TLS. For an empty password it returns nil, which [New] refuses.
//
// After ten wrong passwords from one client, it checks one a second from there, however many come at once.
func Password(password string) Auth {
	if password == "" {
		return nil
	}
	guard := guess.NewGuard(password)
	return func(r *http.Request) (User, error) {
		name, given, _ := r.BasicAuth()
		switch err := guard.Check(r, given); {
		case errors.Is(err, guess.ErrTooMany):
			return User{}, fault{http.StatusTooManyRequests, "Too many wrong passwords came from your address, so yours was not checked. Try again in a few seconds."}
		case err != nil:
			return User{}, fault{http.StatusUnauthorized, "The dashboard needs its password."}
		}
		return User{Name: name}, nil
	}
}

// Loopback lets in whoever is on this machine. The Host header must name the machine too, or any site
// could reach the dashboard by pointing its own name at 127.0.0.1. A request that shows signs of
// a proxy is refused.
func Loopback() Auth {
	return func(r *http.Request) (User, error) {
		if isProxied(r) || !isLoopback(r.RemoteAddr) {
			return User{}, fault{http.StatusForbidden, "This dashboard serves only its own machine, and not through a proxy. To serve others, give it a password."}
		}
		if !isLoopback(r.Host) {
			return User{}, fault{http.StatusForbidden, "The Host header is not localhost or a loopback address. To use another name, give the dashboard a password."}
		}
		return User{}, nil
	}
}

// isProxied also goes by HTTP/1.0, which no browser speaks: a proxy may use it and add no header.
func isProxied(r *http.Request) bool {
	headers := []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"}
	return !r.ProtoAtLeast(1, 1) || slices.ContainsFunc(headers, func(name string) bool { return r.Header.Get(name) != "" })
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func refuse(w http.ResponseWriter, err error) {
	f, ours := errors.AsType[fault](err)
	if !ours {
		f = fault{http.StatusForbidden, "You may not use this dashboard."}
	}
	if f.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Baton", charset="UTF-8"`)
	}
	if f.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", guess.RetryAfter)
	}
	http.Error(w, f.Message, f.Status)
}
