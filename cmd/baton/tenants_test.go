package main

import (
	"context"
	"strings"
	"testing"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func tenantsFleet(t *testing.T) *testutil.Env {
	env := notesFleet(t)
	worker.Define[noteArgs]("owned", worker.Tenant("text")).Handle(env.Worker, func(context.Context, *worker.Job[noteArgs]) error { return nil })
	env.Drain()
	return env
}

func TestTenantsAreCountedPausedAndResumed(t *testing.T) {
	env := tenantsFleet(t)
	id, other := says(t, `enqueue owned {"text":"o'neil/eu"}`, 0, ""), says(t, `enqueue owned {"text":"globex"}`, 0, "")
	says(t, "tenants pause o'neil/eu", 0, "paused o'neil/eu")
	says(t, "tenants", 0, "paused 0 o'neil/eu")
	says(t, "__complete tenants resume o", 0, "o'neil/eu")
	says(t, "tenants show o'neil/eu", 0, "Status paused Jobs 1 paused 1")
	says(t, "tenants show globex --json", 0, `"total":1,"jobs":{"ready":{"n":1}}`)
	says(t, "queues", 0, "1 tenant is paused")
	says(t, "doctor", 0, "o'neil/eu is paused")
	says(t, "jobs show "+id, 0, `baton tenants resume 'o'\''neil/eu'`)
	says(t, "jobs resume "+id, exitFailure, "its tenant is paused")
	says(t, "jobs resume --all", exitFailure, "baton tenants resume")
	if listed := says(t, "jobs list --tenant o'neil/eu", 0, "held while its tenant is paused"); strings.Contains(listed, other) {
		t.Errorf("listed another tenant's job:\n%s", listed)
	}
	says(t, "tenants resume o'neil/eu", 0, "resumed o'neil/eu")
	says(t, "jobs cancel --tenant globex -y", 0, "cancelled 1 job")
	if state := env.Status(id).State; state != worker.Ready {
		t.Errorf("the job is %s", state)
	}
}

func TestAMistypedTenantChangesNothing(t *testing.T) {
	env := tenantsFleet(t)
	id := says(t, `enqueue owned {"text":"acme"}`, 0, "")
	says(t, "tenants pause acme Acme", exitFailure, `tenant "Acme" has no jobs`)
	says(t, "tenants resume Acme", exitFailure, "is not paused")
	says(t, "tenants show Acme", 0, "must match exactly")
	says(t, "tenants pause --force "+strings.Repeat("x", 201), exitUsage, "the limit is 200")
	says(t, "jobs list --tenant=", exitUsage, "--tenant is empty")
	says(t, "jobs delete -y --kind owned --tenant=", exitUsage, "--tenant is empty")
	if state := env.Status(id).State; state != worker.Ready {
		t.Errorf("the job is %s", state)
	}
	says(t, "tenants pause --force -- -new", 0, "paused -new")
	says(t, "jobs show "+says(t, `enqueue owned {"text":"-new"}`, 0, ""), 0, "baton tenants resume -- -new")
}

func TestEnqueueGivesATenantsJobAWeight(t *testing.T) {
	env := tenantsFleet(t)
	id := says(t, `enqueue owned {"text":"acme"} --weight 4`, 0, "")
	if weight := must.Get(bridge.Store(env.Client).Job(t.Context(), id)).Weight; weight != 4 {
		t.Errorf("the weight is %d", weight)
	}
	says(t, `enqueue owned {"text":"acme"} --weight 0`, exitFailure, "from 1 to 100")
	says(t, "enqueue note --weight 2", exitFailure, "has no tenant")
}
