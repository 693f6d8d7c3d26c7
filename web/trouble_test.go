package web_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/worker"
)

func TestTheOverviewAndAQueuesPageNameWhatIsWrong(t *testing.T) {
	s := newSite(t)
	s.dead(note{})
	id := s.add(note{}, worker.Queue("orphans"))
	s.Advance(time.Minute)
	const stranded, dead = "<b>broken in queue orphans</b> has no worker, with 1 ready", "<b>broken in queue default</b> has 1 dead"
	s.get("").shows("Jobs need attention now", stranded, dead)
	s.get("queue?name=orphans").shows(stranded).lacks(dead)
	s.get("job?id="+id).shows("No worker handles broken in queue orphans", `href="workers"`)
}

func TestTheConditionsThatTheOverviewHasNoRoomForAreALinkAway(t *testing.T) {
	s := newSite(t)
	for i := range 7 {
		s.add(note{}, worker.Queue(fmt.Sprint("q", i)))
	}
	s.get("").shows(`<a href="alerts">and 2 more`).lacks("broken in queue q6")
	s.get("alerts").shows("broken in queue q6")
}

func TestAStoppedMonitorIsNamedAndCanBeDismissedWithItsAlerts(t *testing.T) {
	s := newSite(t)
	s.add(note{})
	s.Advance(5 * time.Second)
	ctx, stop := context.WithCancel(t.Context())
	must.Do(monitor.Monitor{
		Name: "ops", Rules: []monitor.Rule{{Name: "strict", When: monitor.QueueWait, LongerThan: time.Second}}, Logger: silent,
		Notifiers: []monitor.Notifier{monitor.NotifierFunc(func(context.Context, monitor.Alert) error { stop(); return nil })},
	}.Watch(ctx, s.Client))
	s.get("alerts").shows("1 alert firing", "strict").lacks("Dismiss")
	s.get("").shows("Some jobs need a look", "(alert strict)")
	s.post("alerts", "action=dismiss&name=ops").is(http.StatusBadRequest, "is running")

	s.Drain()
	s.Advance(25 * time.Second)
	s.get("").shows("<b>monitor ops</b> has checked nothing").lacks("(alert strict)")
	s.get("alerts").shows("Stopped", "these alerts are as old")
	s.submit("alerts", "action=dismiss&name=ops").shows("Dismissed.", "Dropped", "No monitor has run")
	s.get("").shows().lacks("monitor ops")
}

func TestAStoppedAutoscalerIsNamedAndCanBeDismissed(t *testing.T) {
	s := newSite(t)
	must.Get(must.Get(autoscale.New(s.Client, nil, autoscale.Config{Pool: "main", Logger: silent})).Once(t.Context()))
	s.Advance(5 * time.Minute) // it may be run by cron
	s.get("").shows().lacks("autoscaler")
	s.Advance(15 * time.Minute)
	s.get("").shows("<b>the autoscaler of pool main</b> has decided nothing for 20m")
	s.submit("scaling", "action=dismiss&name=main").shows("No autoscaler has run")
}

func TestAnIdleQueueHasAPage(t *testing.T) {
	newSite(t).get("queue?name=idle&kind=broken").shows("no wait")
}
