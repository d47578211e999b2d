package kubelet

import "time"

// usagePeriod is how often the disk usage of provisioned volumes is measured, before division by the simulator's speed.
const usagePeriod = 2 * time.Second

// enforceCapacity kills each container that can write to a volume which holds more than its capacity.
func (w *worker) enforceCapacity() {
	if !w.volumes.CanFill() {
		return
	}
	period := w.Speed.Scale(usagePeriod)
	if time.Since(w.measured) >= period {
		w.measured = time.Now()
		for _, c := range w.containers {
			if r := c.current.Load(); c.running() {
				if full := w.volumes.FullMount(w.pod, r.Spec); full != nil {
					r.FailForSpace(full)
				}
			}
		}
	}
	w.wakeAt(w.measured.Add(period))
}
