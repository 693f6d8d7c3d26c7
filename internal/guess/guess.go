// Package guess checks passwords and tokens, and slows whoever guesses at them.
//
// To delay only the answers that say no would slow nobody: a guesser would send many at once, and take any
// answer that is not prompt for a no. So what is rationed is the comparison. A caller who has been wrong too
// often waits for a turn before anything is compared, and so learns nothing from waiting.
//
// Right secrets wait in the same line, so the rest of the design keeps their holders out of a guesser's line.
// A caller who has been right has an allowance of its own, and so has each client behind a proxy.
package guess

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"hash/maphash"
	"net/http"
	"sync"
	"time"
)

// The refusals of [Guard.Check].
var (
	ErrWrong   = errors.New("the secret is wrong")
	ErrTooMany = errors.New("too many wrong secrets came from the same place, so this one was not checked")
)

// RetryAfter is that header's value for [ErrTooMany].
const RetryAfter = "5"

// Each wrong guess adds a cost to a debt, which time pays off. Nothing is compared while a debt is over the limit.
const (
	debtLimit   = 10 * time.Second
	clientCost  = time.Second     // ten guesses, and then one a second
	addressCost = clientCost / 5  // for all the clients that one address claims to forward
	patience    = 5 * time.Second // for a turn
	penalty     = 200 * time.Millisecond

	// slots fixes a Guard's memory. Strangers who fall in one slot share an allowance.
	slots = 1024
)

type digest = [sha256.Size]byte

// A Guard holds some secrets, any of which will do. It is safe for concurrent use.
type Guard struct {
	secrets []digest // so that a comparison does not reveal a length
	seed    maphash.Seed

	mu        sync.Mutex
	addresses [slots]debt
	clients   [slots]debt
	regulars  [slots]regular
	wrong     [slots]digest // guesses that were made lately
}

// A regular is a caller who has been right.
type regular struct {
	caller uint64
	debt
}

type debt struct{ paidOff time.Time }

// wait returns how long it is until a guess can be afforded.
func (d *debt) wait(now time.Time, cost time.Duration) time.Duration {
	if d.paidOff.Before(now) {
		d.paidOff = now
	}
	return d.paidOff.Sub(now) + cost - debtLimit
}

// NewGuard returns the Guard of some secrets.
func NewGuard(secrets ...string) *Guard {
	g := &Guard{seed: maphash.MakeSeed()}
	for _, secret := range secrets {
		g.secrets = append(g.secrets, sha256.Sum256([]byte(secret)))
	}
	return g
}

// Check returns nil if a request gave a right secret. It may take several seconds.
func (g *Guard) Check(r *http.Request, given string) error {
	if given == "" { // that is how a browser first asks
		return ErrWrong
	}
	from, guess, began := callerOf(r), sha256.Sum256([]byte(given)), time.Now()
	for {
		right, wait := g.try(from, guess)
		waited := time.Since(began)
		switch {
		case right:
			return nil
		case wait <= 0:
			sleep(r, penalty)
			return ErrWrong
		case waited >= patience || r.Context().Err() != nil:
			return ErrTooMany
		}
		// The latest to arrive wakes first, so that nobody waits for the whole of a burst that came before.
		sleep(r, wait+(waited+wait)/20)
	}
}

// try compares a guess, or else returns how long it must wait for that.
func (g *Guard) try(from caller, guess digest) (right bool, wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A repeat teaches nothing, so a service that keeps sending an old token takes no turns from the others.
	lately := &g.wrong[g.slot(guess)]
	if *lately == guess {
		return false, 0
	}
	id := maphash.Comparable(g.seed, from)
	known := &g.regulars[id%slots]
	client := &g.clients[g.slot(from.client)]
	address := &g.addresses[g.slot(from.address)]
	if known.caller == id {
		client, address = &known.debt, new(debt)
	}
	now := time.Now()
	wait = max(client.wait(now, clientCost), address.wait(now, addressCost))
	if wait > 0 {
		return false, wait
	}
	if g.matches(guess) {
		known.caller = id
		return true, 0
	}
	*lately = guess
	client.paidOff = client.paidOff.Add(clientCost)
	address.paidOff = address.paidOff.Add(addressCost)
	return false, 0
}

func (g *Guard) slot(key any) uint64 { return maphash.Comparable(g.seed, key) % slots }

func (g *Guard) matches(guess digest) bool {
	found := 0
	for _, secret := range g.secrets {
		found |= subtle.ConstantTimeCompare(guess[:], secret[:])
	}
	return found == 1
}

func sleep(r *http.Request, d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
}
