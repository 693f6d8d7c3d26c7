package topology

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func secured(url, password, query string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	return strings.Replace(scheme, "redis", "rediss", 1) + "://baton:" + password + "@" + rest + "?" + query
}

func runDurableJobs(t *testing.T, url string) {
	t.Helper()
	c, kind := connect(t, url, worker.WaitForReplicas(1, 4*time.Second)), worker.Define[task]("secure", kept)
	start(t, c, func(w *worker.Worker) { kind.Handle(w, succeed) })
	for n := range 12 {
		reach(t, c, enqueue(t, c, kind, task{N: n}), worker.Completed)
	}
}

func wantRefusal(t *testing.T, url, want string, options ...worker.ClientOption) {
	t.Helper()
	if _, err := worker.Connect(t.Context(), url, options...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q and no password", err, want)
	}
}

func wantNothingDenied(t *testing.T, nodes []*redistest.Server) {
	t.Helper()
	for _, node := range nodes {
		denials, err := node.Client(t).ACLLog(t.Context(), 100).Result()
		must.OK(t, err)
		for _, d := range denials {
			if !strings.HasPrefix(d.Object, "client") { // go-redis introduces itself if it may
				t.Errorf("the user was denied %s %s", d.Reason, d.Object)
			}
		}
	}
}

func TestSentinelByURLWithTLSAndACLUsers(t *testing.T) {
	t.Parallel()
	tls, query := redistest.TLS(t)
	group := redistest.RealSentinel(t, slices.Concat(tls, redistest.User("baton", "secret"))...)
	for _, watcher := range group.Watchers() {
		must.OK(t, watcher.Call("ACL", "SETUSER", "finder", "on", ">other", "&*", "+ping", "+subscribe", "+sentinel|get-master-addr-by-name", "+sentinel|sentinels").Err())
	}
	query += "&sentinel_username=finder&sentinel_password="
	runDurableJobs(t, secured(group.URL()+"/2", "secret", query+"other"))
	wantNothingDenied(t, slices.Concat(group.Nodes(), group.Watchers()))

	wantRefusal(t, secured(group.URL(), "hunter2", query+"other"), "WRONGPASS")
	wantRefusal(t, secured(group.URL(), "secret", query+"hunter2"), "WRONGPASS")
	query, _, _ = strings.Cut(query, "&sentinel_")
	wantRefusal(t, "rediss://"+group.Addrs()[0]+"?"+query, "redis+sentinel://")
}

func TestClusterByURLWithTLSAndAnACLUser(t *testing.T) {
	t.Parallel()
	tls, query := redistest.TLS(t)
	cluster := redistest.RealCluster(t, true, slices.Concat(tls, redistest.User("baton", "secret"))...)
	runDurableJobs(t, secured(cluster.URL(), "secret", query))
	wantNothingDenied(t, cluster.Nodes())

	wantRefusal(t, secured(cluster.URL(), "hunter2", query), "WRONGPASS")
	wantRefusal(t, secured(cluster.URL(), "secret", query), "spread over 12 partitions, not 6", worker.Partitions(6))
	wantRefusal(t, secured(cluster.Nodes()[4].URL(), "secret", query), "redis+cluster://")
}

func TestManualListsTheRightsThatAreTested(t *testing.T) {
	manual, err := os.ReadFile("../../docs/redis.md")
	must.OK(t, err)
	if !strings.Contains(strings.Join(strings.Fields(string(manual)), " "), redistest.LeastRights) {
		t.Errorf("docs/redis.md lacks %s", redistest.LeastRights)
	}
}
