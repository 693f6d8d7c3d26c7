package tasks

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Page is some tasks in the order of their keys.
type Page struct {
	Tasks []Task
	Total int
	Now   time.Time
}

// Task returns a page with one task.
func (s Store) Task(ctx context.Context, key string) (Page, error) {
	page, err := s.list(ctx, "["+key, "["+key, 1)
	if err == nil && len(page.Tasks) == 0 {
		err = ErrNoTask
	}
	return page, err
}

// Tasks returns the first tasks whose keys follow after: fewer than limit only if there are no more.
func (s Store) Tasks(ctx context.Context, after string, limit int) (Page, error) {
	var tasks []Task
	for {
		page, err := s.list(ctx, "("+after, "+", min(limit-len(tasks), taskSlice))
		tasks = append(tasks, page.Tasks...)
		if err != nil || len(page.Tasks) == 0 || len(tasks) == limit {
			page.Tasks = tasks
			return page, err
		}
		after = tasks[len(tasks)-1].Key
	}
}

type listRequest struct {
	From, To string // as ZRANGEBYLEX takes them
	Limit    int
}

type listReply struct {
	Now   job.Millis
	Total int
	Tasks []storedTask
}

var listScript = script.New[listRequest, listReply](Lua, "list.lua")

func (s Store) list(ctx context.Context, from, to string, limit int) (Page, error) {
	reply, err := listScript.Run(ctx, s.home, listRequest{from, to, limit})
	if err != nil {
		return Page{}, err
	}
	tasks, err := decode(reply.Tasks)
	return Page{tasks, reply.Total, reply.Now.Time()}, err
}
