package guess

import (
	"net/http"
	"net/netip"
	"strings"
)

// A caller is what tells one sender of requests from another. Only its address can be trusted. By lying about the
// rest, a guesser gets no more than that address's allowance, and that of each regular there whom it passes for.
type caller struct {
	client
	user, agent string
}

// A client is an address, and whom it says that it forwards.
type client struct{ address, forwarded netip.Prefix }

func callerOf(r *http.Request) caller {
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	nearest := hops[strings.LastIndex(hops, ",")+1:] // a proxy adds its own entry last
	user, _, _ := r.BasicAuth()
	return caller{client{network(r.RemoteAddr), network(strings.TrimSpace(nearest))}, user, r.UserAgent()}
}

// network returns an IPv4 address, or the /64 of an IPv6 one, since one machine has all of that. It is zero for
// text that is no address.
func network(text string) netip.Prefix {
	addr, _ := netip.ParseAddr(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		addr = withPort.Addr()
	}
	addr = addr.Unmap()
	prefix, _ := addr.Prefix(min(addr.BitLen(), 64))
	return prefix
}
