package worker

// AllowDashboardStart lets whoever may act on the dashboard start jobs of the kind, by a form that is made from
// its argument type. It grants nothing to the API.
//
// A completed job of the kind that nothing else would keep is kept for ten minutes: see [Keep].
func AllowDashboardStart() KindOption {
	return kindOption(func(d *definition) error {
		d.data.Dashboard = true
		return nil
	})
}

// AllowAPI lets whoever has a token of package api enqueue jobs of the kind, and read, signal, pause, resume
// and cancel any job of it, whoever enqueued that. It grants nothing to the dashboard.
//
// A completed job of the kind that nothing else would keep is kept for ten minutes: see [Keep].
func AllowAPI() KindOption {
	return kindOption(func(d *definition) error {
		d.data.API = true
		return nil
	})
}
