package sqltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type person struct {
	ID    int64
	Email *string
	Age   *int64
	Team  *int64
	Boss  *int64
}

func literal[T any](value *T, format string) string {
	if value == nil {
		return "NULL"
	}
	return fmt.Sprintf(format, *value)
}

// randomPeople draws keys from a pool of some size, and goes wrong in some way once in so many rows.
func randomPeople(random *rand.Rand, rows, pool, oneIn int) []person {
	people := make([]person, rows)
	for i := range people {
		id := int64(1 + random.IntN(pool))
		p := person{ID: id, Email: new(fmt.Sprint("e", id)), Age: new(int64(i)), Team: new(int64(1 + random.IntN(3)))}
		if i > 0 && random.IntN(4) == 0 {
			p.Boss = &people[random.IntN(i)].ID
		}
		switch random.IntN(6 * oneIn) {
		case 0:
			p.Email = new(fmt.Sprint("eE"[random.IntN(2):][:1], 1+random.IntN(pool)))
		case 1:
			p.Email = nil
		case 2:
			p.Age = new(int64(-1))
		case 3:
			p.Age = nil
		case 4:
			p.Team = new(int64(9))
		case 5:
			p.Boss = new(int64(1 + random.IntN(pool)))
		}
		people[i] = p
	}
	return people
}

// A design is what a table of people has besides its keys and checks.
type design struct {
	name, constraint string
	triggers         map[sqlstore.Dialect][]string // which let a team have 40 members
}

var designs = []design{
	{name: "plain"},
	{name: "bosses", constraint: ", FOREIGN KEY (boss) REFERENCES @ (id)"},
	{name: "before", triggers: quota("BEFORE", 40)},
	{name: "after", triggers: quota("AFTER", 41)},
}

func quota(when string, count int) map[sqlstore.Dialect][]string {
	full := fmt.Sprintf("(SELECT COUNT(*) FROM @ WHERE team = NEW.team) = %d", count) // which a bulk statement would step over
	start := "CREATE TRIGGER @_quota " + when + " INSERT ON @ FOR EACH ROW "
	return map[sqlstore.Dialect][]string{
		sqlstore.Postgres: {
			"CREATE FUNCTION @_quota() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF " + full + " THEN RAISE 'full'; END IF; RETURN NEW; END $$",
			start + "EXECUTE FUNCTION @_quota()",
		},
		sqlstore.MySQL:  {start + "IF " + full + " THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'full'; END IF"},
		sqlstore.SQLite: {start + "WHEN " + full + " BEGIN SELECT RAISE(ABORT, 'full'); END"},
	}
}

func (f *fixture[Tx]) createPeople(table string, d design) {
	create := "CREATE TABLE @ (id bigint PRIMARY KEY, email varchar(20) UNIQUE, age bigint NOT NULL CHECK (age >= 0), team bigint, boss bigint, " +
		"FOREIGN KEY (team) REFERENCES teams (id)" + d.constraint + ")"
	for _, statement := range append([]string{create}, d.triggers[f.tables.Dialect]...) {
		f.exec(strings.ReplaceAll(statement, "@", table))
	}
}

// oneAtATime is the loop whose result a load must have. It returns the counts, and each refused row with its code.
func (f *fixture[Tx]) oneAtATime(into sqldb.Into, people []person) (counts iteration.Loaded, report []string) {
	for i, p := range people {
		values := []any{into.Table, p.ID, literal(p.Email, "'%s'"), literal(p.Age, "%d"), literal(p.Team, "%d"), literal(p.Boss, "%d")}
		statement, count := "INSERT INTO %s VALUES (%d, %s, %s, %s, %s)", &counts.Inserted
		if into.Key != nil && len(f.numbers(fmt.Sprintf("SELECT 1 FROM %s WHERE id = %d", into.Table, p.ID))) > 0 {
			if !into.Update {
				counts.Skipped++
				continue
			}
			statement, count = "UPDATE %s SET email = %[3]s, age = %s, team = %s, boss = %s WHERE id = %[2]d", &counts.Updated
		}
		_, err := f.faults.Driver.Exec(f.Context(), fmt.Sprintf(statement, values...))
		if refusal, refused := f.tables.Dialect.Refusal(err); refused {
			count, report = &counts.Failed, append(report, fmt.Sprint(i+1, " ", refusal.Cause))
		} else {
			must.OK(f.T, err)
		}
		*count++
	}
	return counts, report
}

// texts returns the rows of a query that has so many columns.
func (f *fixture[Tx]) texts(query string, columns int) (rows []string) {
	f.Helper()
	must.OK(f.T, f.faults.Driver.Query(f.Context(), query, nil, func(row sqlstore.Row) error {
		values, into := make([]any, columns), []any(nil)
		for i := range values {
			into = append(into, &values[i])
		}
		err := row.Scan(into...)
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				values[i] = string(text)
			}
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(values...)))
		return err
	}))
	return rows
}

func (f *fixture[Tx]) codes(id, step string) (report []string) {
	for _, e := range f.RowErrors(id, step) {
		report = append(report, fmt.Sprint(e.Row, " ", e.Code))
	}
	return report
}

func (f *fixture[Tx]) expectTexts(what string, got, want []string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("%s has\n%q, want\n%q", what, got, want)
	}
}

func same[T any](_ context.Context, row T) (T, error) { return row, nil }

// compare loads random people, as a dry run and then for real, with stops and crashes.
func (f *fixture[Tx]) compare(d design, into sqldb.Into, seed uint64) {
	random, twin := rand.New(rand.NewPCG(seed, 1)), into
	into.Table = fmt.Sprint(d.name, seed)
	twin.Table = "twin_" + into.Table
	pool, oneIn := []int{60, 400, 5000}[seed%3], []int{2, 40}[seed/3%2]
	earlier, people := randomPeople(random, 40, pool, oneIn), randomPeople(random, 200, pool, oneIn)
	for _, table := range []string{into.Table, twin.Table} {
		f.createPeople(table, d)
		f.oneAtATime(sqldb.Into{Table: table}, earlier)
	}
	want, report := f.oneAtATime(twin, people)

	size := iteration.BatchSize([]int{15, 70, 1000}[random.IntN(3)])
	var dry, real iteration.Loaded
	id := f.submit(func(ctx context.Context, job *bareJob) (err error) {
		if dry, err = iteration.Load(ctx, job, "check", f.db, iteration.Slice(people), into, same, size, iteration.DryRun()); err != nil {
			return err
		}
		real, err = iteration.Load(ctx, job, "load", f.db, iteration.Slice(people), into, same, size)
		return err
	})
	f.Crash(testutil.AfterUnit(1))
	f.Interrupt(testutil.AtStep("load"))
	f.Crash(testutil.AfterUnit(1))
	f.Drain()

	f.Expect(id, worker.Completed, 200-want.Failed, want.Failed)
	f.expectTexts("the report of "+into.Table, f.codes(id, "load"), report)
	f.expectTexts(into.Table, f.texts("SELECT * FROM "+into.Table+" ORDER BY id", 5), f.texts("SELECT * FROM "+twin.Table+" ORDER BY id", 5))
	if real != want {
		f.Fatalf("%s counted %+v, want %+v", into.Table, real, want)
	}
	if d.triggers == nil { // these count the rows of other batches
		f.expectTexts("the dry run's report of "+into.Table, f.codes(id, "check"), report)
		if dry != want {
			f.Fatalf("the dry run of %s counted %+v, want %+v", into.Table, dry, want)
		}
	}
	f.expectRows("baton_seen", 0)
}

// loadSeeds is how many random files each sort of table gets, for each of inserting, skipping and updating.
var loadSeeds = 2

func loadRandomTests[Tx any]() (tests []test[Tx]) {
	for i, d := range designs {
		tests = append(tests, test[Tx]{"a load has the result of writing one row at a time: " + d.name, func(f *fixture[Tx]) {
			f.exec("CREATE TABLE teams (id bigint PRIMARY KEY)", "INSERT INTO teams VALUES (1), (2), (3)")
			seed := uint64(i)
			for _, into := range []sqldb.Into{{}, {Key: []string{"id"}}, {Key: []string{"id"}, Update: true}} {
				for range loadSeeds {
					f.compare(d, into, seed)
					seed++
				}
			}
		}})
	}
	return tests
}
