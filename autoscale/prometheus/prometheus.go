// Package prometheus exposes an autoscaler's decision as a Prometheus gauge,
// for a Kubernetes Horizontal Pod Autoscaler to follow.
package prometheus

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/autoscale"
)

// NewCollector returns the gauge baton_desired_replicas, labelled with the
// pool. When [autoscale.Controller.Desired] fails, it reports that error in
// place of a value.
func NewCollector(controller *autoscale.Controller) prometheus.Collector {
	return collector{controller, prometheus.NewDesc(
		"baton_desired_replicas", "Replicas that the pool needs to meet its waiting-time targets.",
		nil, prometheus.Labels{"pool": controller.Pool()},
	)}
}

type collector struct {
	controller *autoscale.Controller
	desc       *prometheus.Desc
}

func (c collector) Describe(descs chan<- *prometheus.Desc) { descs <- c.desc }

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	d, err := c.controller.Desired(ctx)
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(c.desc, err)
		return
	}
	metrics <- prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, float64(d.Replicas))
}
