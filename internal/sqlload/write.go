package sqlload

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/sqlstore"
)

// errMiscounted means that a statement wrote fewer rows than it had, and does not say which.
var errMiscounted = errors.New("some rows were not written")

// write gives each row its fate, or fails. If it knows the row that failed, and that this would fail alone
// once those before it were written, culprit is its place. Otherwise that is negative.
func (w *Writer) write(ctx context.Context, rows []*Row) (culprit int, err error) {
	t := w.table
	if len(rows) > 1 && rows[0].shape.singly {
		for i := range rows {
			if _, err := w.write(ctx, rows[i:i+1]); err != nil {
				return i, err
			}
		}
		return -1, nil
	}
	if rows[0].shape.key != nil {
		return -1, w.inStatements(rows, func(rows []*Row) error { return w.merge(ctx, rows) })
	}
	err = w.insert(ctx, rows)
	if refusal, refused := t.dialect.Refusal(err); refused && w.copies(rows) {
		return copyLine(refusal.Context, t.into.Table) - 1, err
	}
	return -1, err
}

var lineNumber = regexp.MustCompile(`^\D*(\d+)`)

// copyLine reads the last line of an error's context, which in every language is the table's name and then the
// line of the COPY. It returns 0 if there is none, as for a foreign key, which is checked after the last line.
func copyLine(context, table string) int {
	after, found := strings.CutPrefix(context[strings.LastIndexByte(context, '\n')+1:], "COPY "+table+",")
	if number := lineNumber.FindStringSubmatch(after); found && number != nil {
		line, _ := strconv.Atoi(number[1])
		return line
	}
	return 0
}

// merge inserts the rows whose keys are new, and updates or skips the others. Between two updates that must
// keep their places, no row can change the fate of another but by a conflict, which fails the whole.
func (w *Writer) merge(ctx context.Context, rows []*Row) error {
	for _, row := range rows {
		row.Fate = Inserted
		delete(w.former, row.Place)
	}
	keepsPlace := make([]bool, len(rows))
	err := w.query(ctx, w.table.statement(rows).lookup(), func(found sqlstore.Row) error {
		var n int64
		var keeps bool
		if err := found.Scan(&n, &keeps); err != nil {
			return err
		}
		rows[n-1].Fate, keepsPlace[n-1] = Skipped, keeps
		return nil
	})
	for start, i := 0, 0; i <= len(rows) && err == nil; i++ {
		if i < len(rows) && !keepsPlace[i] {
			continue
		}
		err = w.mergeInAnyOrder(ctx, rows[start:i])
		if err == nil && i < len(rows) {
			err = w.updateInPlace(ctx, rows[i:i+1])
		}
		start = i + 1
	}
	return err
}

func (w *Writer) mergeInAnyOrder(ctx context.Context, rows []*Row) error {
	var fresh, existing []*Row
	for _, row := range rows {
		if row.Fate == Inserted {
			fresh = append(fresh, row)
		} else if w.table.into.Update {
			existing = append(existing, row)
		}
	}
	if err := w.insert(ctx, fresh); err != nil {
		return err
	}
	return w.update(ctx, existing)
}

func (w *Writer) updateInPlace(ctx context.Context, row []*Row) error {
	if w.former != nil && row[0].shape.guarded != nil {
		if err := w.readFormer(ctx, row[0]); err != nil {
			return err
		}
	}
	return w.update(ctx, row)
}

func (w *Writer) copies(rows []*Row) bool { return w.tx.Copy != nil && rows[0].shape.copyable }

func (w *Writer) insert(ctx context.Context, rows []*Row) error {
	if len(rows) == 0 || !w.copies(rows) || len(rows) == 1 && w.prefix == nil {
		return w.inStatements(rows, func(rows []*Row) error { return w.exec(ctx, w.table.statement(rows).insert(), Inserted) })
	}
	// The savepoint's statements travel with the COPY, so that a step is one round trip.
	statements := append(w.prefix, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", w.table.quoted, rows[0].shape.names))
	data := newCopyData(rows, w.buffer)
	count, err := w.tx.Copy(ctx, data, strings.Join(statements, "; "))
	w.prefix, w.buffer = nil, data.buffer
	if err != nil {
		return err
	}
	return settle(rows, count, Inserted)
}

func (w *Writer) update(ctx context.Context, rows []*Row) error {
	if len(rows) > 0 && rows[0].shape.updated == nil { // they have only their keys
		return settle(rows, int64(len(rows)), Updated)
	}
	return w.inStatements(rows, func(rows []*Row) error { return w.exec(ctx, w.table.statement(rows).update(), Updated) })
}

// settle gives rows their fate, if the statement wrote them all. A single one that it did not was dropped by a trigger.
func settle(rows []*Row, written int64, fate Fate) error {
	if written != int64(len(rows)) && len(rows) > 1 {
		return errMiscounted
	}
	if written == 0 {
		fate = Skipped
	}
	for _, row := range rows {
		row.Fate = fate
	}
	return nil
}

// What one statement may carry.
const (
	maxStatementBytes = 1 << 20 // under any max_allowed_packet in use
	maxArrayValues    = 64_000  // on PostgreSQL, in arrays
	maxPlaceholders   = 16_000  // elsewhere
	maxPlaceheldRows  = 256
)

// inStatements calls send with as many rows as a statement takes.
func (w *Writer) inStatements(rows []*Row, send func([]*Row) error) error {
	for len(rows) > 0 {
		width, inArrays := len(rows[0].shape.columns), w.table.dialect == sqlstore.Postgres
		most := min(maxPlaceholders/width, maxPlaceheldRows)
		if inArrays {
			most = maxArrayValues / width
		}
		n := 0
		for size := 0; n < min(len(rows), most) && size < maxStatementBytes; n++ {
			size += len(rows[n].packed)
		}
		if !inArrays {
			n = 1 << (bits.Len(uint(n)) - 1) // a power of two, so that few statements need preparing
		}
		if err := send(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func (w *Writer) exec(ctx context.Context, s *statement, fate Fate) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	count, err := w.tx.Prepared.Exec(ctx, s.sql.String(), s.args...)
	if err == nil && w.table.dialect == sqlstore.MySQL {
		count, err = int64(len(s.rows)), sqlstore.Warning(ctx, w.tx.Session) // it counts only the rows that changed
	}
	if err != nil {
		return err
	}
	return settle(s.rows, count, fate)
}

func (w *Writer) query(ctx context.Context, s *statement, each func(sqlstore.Row) error) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	err := w.tx.Prepared.Query(ctx, s.sql.String(), s.args, each)
	if err == nil && w.table.dialect == sqlstore.MySQL {
		return sqlstore.Warning(ctx, w.tx.Session)
	}
	return err
}

// flush sends the statements that must come first. Only MySQL takes no more than one at a time.
func (w *Writer) flush(ctx context.Context) error {
	statements := w.prefix
	if w.table.dialect != sqlstore.MySQL && statements != nil {
		statements = []string{strings.Join(statements, "; ")}
	}
	w.prefix = nil
	for _, statement := range statements {
		if _, err := w.tx.Session.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %s", statement, err.Error()) // not wrapped, since it is no row's fault
		}
	}
	return nil
}
