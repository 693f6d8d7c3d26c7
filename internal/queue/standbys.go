package queue

// withoutStandbys leaves a worker no more jobs than it has slots. The others have just ended, or were claimed ahead,
// and an autoscaler must not find slots for them. A job that its worker has said is running always stays.
func withoutStandbys(jobs []RunningJob, workers map[string]WorkerInfo) []RunningJob {
	taken := map[string]int{}
	for _, j := range jobs {
		if !j.Began.IsZero() {
			taken[j.Worker()]++
		}
	}
	running := jobs[:0]
	for _, j := range jobs {
		if worker, live := workers[j.Worker()]; live && j.Began.IsZero() {
			taken[worker.ID]++
			if taken[worker.ID] > worker.Concurrency {
				continue
			}
		}
		running = append(running, j)
	}
	return running
}
