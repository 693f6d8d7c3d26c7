package digest_test

import (
	"context"
	"database/sql"
	"math/big"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/digest"
)

func sum[T any](value T) uint64 { return digest.New[T]().Sum(&value) }

type service struct {
	sync.Mutex
	Name  string
	calls int
	Cache map[string]int
}

type record struct {
	id      int
	name    *string
	at      time.Time
	tags    map[string][]int
	extra   any
	amount  *big.Int
	address netip.Addr
	bytes   []byte
	pair    [2]float64
	next    *record
	service *service
	db      *sql.DB
	ctx     context.Context
	call    func()
	wake    chan int
}

func newRecord(calls int) *record {
	r := &record{
		id: 7, name: new("Ada"), at: time.Unix(1_700_000_000, 5), tags: map[string][]int{"a": {1}, "b": {2, 3}, "c": nil},
		extra: []any{1.5, "x"}, amount: big.NewInt(12), address: netip.MustParseAddr("2001:db8::1"), bytes: []byte{1}, pair: [2]float64{0, 1},
		service: &service{Name: "mail", calls: calls, Cache: map[string]int{"n": calls}}, db: new(sql.DB), call: func() { calls++ }, wake: make(chan int),
		ctx: context.WithValue(context.Background(), service{}.Name, calls), //nolint:staticcheck // any key will do
	}
	r.db.SetMaxOpenConns(calls)
	r.next = r
	return r
}

func TestEqualDataHasOneDigestInEveryProcess(t *testing.T) {
	other := newRecord(2)
	other.at = other.at.In(time.FixedZone("east", 3600))
	const stored = 0xa136b8f0ce460def
	if first, second := sum(newRecord(1)), sum(other); first != stored || second != stored {
		t.Fatalf("the digests are %#x and %#x, and jobs that are under way have %#x", first, second, uint64(stored))
	}
}

func TestEveryChangeOfDataChangesTheDigest(t *testing.T) {
	seen := map[uint64]int{}
	for i, change := range []func(*record){
		func(*record) {},
		func(r *record) { r.id++ },
		func(r *record) { r.name = nil },
		func(r *record) { *r.name = "" },
		func(r *record) { r.at = r.at.Add(1) },
		func(r *record) { r.tags["a"], r.tags["b"] = r.tags["b"], r.tags["a"] },
		func(r *record) { delete(r.tags, "c") },
		func(r *record) { r.tags["b"] = []int{3, 2} },
		func(r *record) { r.tags["a"] = []int{0, 1} },
		func(r *record) { r.extra = struct{}{} },
		func(r *record) { r.extra = nil },
		func(r *record) { r.amount.Neg(r.amount) },
		func(r *record) { r.address = r.address.Next() },
		func(r *record) { r.bytes[0]++ },
		func(r *record) { r.pair = [2]float64{1, 0} },
		func(r *record) { r.next = newRecord(1); r.next.id++ },
		func(r *record) { r.service.Name = "post" },
	} {
		r := newRecord(1)
		change(r)
		if earlier, ok := seen[sum(r)]; ok {
			t.Errorf("changes %d and %d have one digest", earlier, i)
		}
		seen[sum(r)] = i
	}
}

func TestValueWithALockOfItsOwnStillShowsItsData(t *testing.T) {
	if sum(&service{calls: 1}) == sum(&service{calls: 2}) {
		t.Fatal("one digest")
	}
}

func TestNewAndMovedFieldsChangeNothing(t *testing.T) {
	type before struct {
		ID   int32
		Name string
	}
	type after struct {
		Name  string
		Added time.Time
		ID    int64
	}
	if sum(before{-1, "Ada"}) != sum(after{Name: "Ada", ID: -1}) {
		t.Fatal("two digests")
	}
}

func TestElementsThatAllReachEachOtherAreReadInLinearTime(t *testing.T) {
	type node struct {
		id          int
		all         []*node
		left, right *node
	}
	build := func(last int) []*node {
		all := make([]*node, 3000)
		for i := range all {
			all[i] = &node{id: min(i, last), all: all}
		}
		for i, n := range all {
			n.left, n.right = all[(i+1)%len(all)], all[(i+7)%len(all)]
		}
		return all
	}
	list := func(last int) uint64 { return digest.New[*node]().List(build(last)) }
	if first := list(2999); first != list(2999) || first == list(2998) {
		t.Fatal("the digest does not follow the data")
	}
}

// To read the shared data again for each element would take hours.
func TestLargeDataThatElementsShareIsReadOnce(t *testing.T) {
	type element struct {
		prices   map[int]int
		all      []int
		template string
		logo     []byte
	}
	const n = 100_000
	shared := element{map[int]int{}, make([]int, n), string(make([]byte, 16<<20)), make([]byte, 16<<20)}
	for i := range n {
		shared.prices[i] = i
	}
	list := slices.Repeat([]element{shared}, n)
	before := digest.New[element]().List(list)
	shared.logo[n]++
	if digest.New[element]().List(list) == before {
		t.Fatal("a change of the shared data went unseen")
	}
}

func TestFieldsHaveTheDigestOfAnEqualKey(t *testing.T) {
	type base struct{ ID uint32 }
	type row struct {
		*base
		At     time.Time
		Paid   bool
		number *string
		Parent *row
	}
	d, value := digest.New[*row](), &row{base: &base{5}, number: new("A-1")}
	sums := d.AppendSums(nil, &value)
	if !slices.Equal(d.Fields()[:2], []string{".base.ID", ".number"}) || sums[1] != sum(int64(5)) || sums[2] != sum("A-1") || sums[3] != 0 {
		t.Fatalf("fields %q have %x", d.Fields(), sums)
	}
}
