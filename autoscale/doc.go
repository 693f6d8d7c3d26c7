// Package autoscale works out how many workers meet a waiting-time target, and
// tells a platform.
//
// [Estimate] turns the work that is waiting into a number of replicas.
// [Config.Decide] adds time: it scales up at once, and down only once the need
// has stayed low. Both are pure. A [Controller] feeds them from Redis and gives
// the answer to a [Target], or serves it to KEDA or Prometheus.
//
// Scaling in does not wait for long jobs. A worker that is told to stop hands
// them back at their next boundary, and another carries on.
package autoscale
