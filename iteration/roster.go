package iteration

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/digest"
)

// A roster lets a keyed source take over from Slice or Pages, whose positions mean nothing once the list
// has changed. Nobody knew then what the key would be, so the roster has digests of each item that
// was in the list: one of the whole, and one of each field that is likely to be the key.
//
// It is stored in pieces, each named by how many items come before it.
const (
	maxRosterBytes = 8 << 20
	maxPieceBytes  = 512 << 10
)

// A pieceHeader is the first line of a piece. The digests follow.
type pieceHeader struct {
	Fields []string   `json:"fields"`
	After  PageCursor `json:"after"`
}

func pieceName(s *scope, offset int) string { return s.name + " " + strconv.Itoa(offset) }

// rosterPieces gives the pieces for a page's items from an index on, each with its offset.
func rosterPieces[T any](digester *digest.Digester[T], token string, items []T, before, from int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		fields := digester.Fields()
		itemBytes := 8 * (1 + len(fields))
		end := min(len(items), maxRosterBytes/itemBytes-before)
		var sums []uint64
		for before >= 0 && from < end {
			to := min(end, from+maxPieceBytes/itemBytes)
			piece, _ := json.Marshal(pieceHeader{fields, PageCursor{token, from}}) // only text and a number
			piece = slices.Grow(append(piece, '\n'), (to-from)*itemBytes)
			for i := from; i < to; i++ {
				sums = digester.AppendSums(sums[:0], &items[i])
				for _, sum := range sums {
					piece = binary.LittleEndian.AppendUint64(piece, sum)
				}
			}
			if !yield(before+from, piece) {
				return
			}
			from = to
		}
	}
}

type roster struct {
	fields    []string
	positions []PageCursor
	sums      []uint64 // of each item in turn: the whole, and then the fields
}

// column returns the place in the roster of each item by its digest: of the whole if i is 0, and else of
// field i-1. It also reports whether no two items share one.
func (r *roster) column(i int) (places map[uint64]int, distinct bool) {
	places = make(map[uint64]int, len(r.positions))
	for place := range slices.Backward(r.positions) {
		places[r.sum(place, i)] = place
	}
	return places, len(places) == len(r.positions)
}

func (r *roster) sum(place, column int) uint64 { return r.sums[place*(1+len(r.fields))+column] }

func loadRoster(ctx context.Context, s *scope) (*roster, error) {
	r, all := new(roster), s.fingerprints
	for all.step.Resumed {
		piece, err := all.run.Progress().Roster(ctx, all.step.Name, pieceName(s, len(r.positions)))
		if err != nil || piece == "" {
			return r, err
		}
		line, sums, _ := strings.Cut(piece, "\n")
		var header pieceHeader
		if err := json.Unmarshal([]byte(line), &header); err != nil {
			return nil, err
		}
		itemBytes := 8 * (1 + len(header.Fields))
		if sums == "" || len(sums)%itemBytes != 0 {
			return nil, errors.New("the record of its list is damaged: restart the job")
		}
		if r.positions != nil && !slices.Equal(header.Fields, r.fields) { // a deploy changed the items' type
			break
		}
		r.fields = header.Fields
		for sum := range slices.Chunk([]byte(sums), 8) {
			r.sums = append(r.sums, binary.LittleEndian.Uint64(sum))
		}
		for at := header.After; at.Done < header.After.Done+len(sums)/itemBytes; {
			at.Done++
			r.positions = append(r.positions, at)
		}
	}
	return r, nil
}
