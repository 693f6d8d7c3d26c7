package iteration

import "testing"

func TestAUnitIsNamedInWords(t *testing.T) {
	type own struct{ Shard int }
	nested := NestedCursor[SliceCursor, string, RangeCursor]{Inside: innerCursor[string, RangeCursor]{"acme", &RangeCursor{9}}}
	for got, want := range map[string]string{
		labelOf(&Item[int, SliceCursor]{Cursor: SliceCursor{57}}, 57):                           "unit 57",
		labelOf(&Item[int, SliceCursor]{Row: 58}, 57):                                           "row 58",
		labelOf(&Item[int, RangeCursor]{Cursor: RangeCursor{1056}}, 57):                         "unit 57 at number 1056",
		labelOf(&Item[int, KeyCursor[string]]{Cursor: KeyCursor[string]{Key: "a", Done: 3}}, 3): `unit 3 at key "a"`,
		labelOf(&Item[int, IDCursor[int]]{Cursor: IDCursor[int]{ID: 12}}, 3):                    "unit 3 at ID 12",
		labelOf(&Item[int, PageCursor]{Cursor: PageCursor{"t2", 4}}, 9):                         `unit 9 at item 4 of page "t2"`,
		labelOf(&Item[int, NestedCursor[SliceCursor, string, RangeCursor]]{Cursor: nested}, 9):  `unit 9 at parent "acme", number 9`,
		labelOf(&Item[int, own]{Cursor: own{2}}, 9):                                             `unit 9 at {"Shard":2}`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
