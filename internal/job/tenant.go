package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// TenantMark starts the tag that names a job's tenant, which is its first. No user's tag can hold a tab. So a
// tenant's jobs are listed, and leave that list, as those of any tag do.
const TenantMark = "tenant\t"

// maxWeight bounds how many turns a tenant can take for another's one.
const maxWeight = 100

// TenantTag returns the tag under which a tenant's jobs are listed.
func TenantTag(tenant string) string { return TenantMark + tenant }

// tenantOf reads the argument that the kind names as its tenant.
func (k *Kind) tenantOf(args arguments) (tenant string, _ error) {
	switch value := args.field(k.TenantBy).(type) {
	case string, nil:
		tenant = args.text(k.TenantBy)
	case json.Number:
		tenant = args.text(k.TenantBy)
		if strings.ContainsAny(tenant, ".eE") || tenant == "-0" { // each would be another name for a tenant
			return "", fmt.Errorf("the tenant's field %q is %s: a number must be written as a whole one", k.TenantBy, tenant)
		}
	default:
		return "", fmt.Errorf("the tenant's field %q must be a text or a number, and is a %T", k.TenantBy, value)
	}
	if tenant == "" {
		return "", fmt.Errorf("the job has no tenant: its field %q is empty or zero", k.TenantBy)
	}
	return tenant, CheckName("the tenant", tenant)
}

func checkTenancy(k *Kind, o EnqueueOptions) error {
	switch {
	case k.TenantBy != "" && o.Parent != nil && slices.Contains(o.Parent.secret, k.TenantBy):
		return fmt.Errorf("the field %q is the tenant, which pages and listings show, and is Secret in its parent", k.TenantBy)
	case o.Weight == nil:
		return nil
	case *o.Weight < 1 || *o.Weight > maxWeight:
		return fmt.Errorf("the weight is %d: it must be from 1 to %d", *o.Weight, maxWeight)
	case k.TenantBy == "" && (o.Parent == nil || o.Parent.tenant == ""):
		return errors.New("a weight was given, but the job has no tenant: name one in its kind")
	}
	return nil
}

// setTenant gives a new job its tenant. Unless it has a weight, a child of the same tenant has its parent's.
func (m *Meta) setTenant(tenant string, parent *Parent) {
	m.Tenant = tenant
	if parent != nil && parent.tenant == tenant {
		m.Weight = cmp.Or(m.Weight, parent.weight)
	}
}

// joinTenant and splitTenant go between a Meta and its stored form.
func (m *Meta) joinTenant() {
	if m.Tenant != "" {
		m.Tags = slices.Concat([]string{TenantTag(m.Tenant)}, m.Tags)
	}
}

func (m *Meta) splitTenant() {
	if len(m.Tags) == 0 || !strings.HasPrefix(m.Tags[0], TenantMark) {
		return
	}
	m.Tenant, m.Tags = m.Tags[0][len(TenantMark):], m.Tags[1:]
	if len(m.Tags) == 0 {
		m.Tags = nil
	}
}
