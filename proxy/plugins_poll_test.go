package proxy

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFleetsProxyAsksForPluginsNoMoreOftenThanItHasStatements(t *testing.T) {
	for _, c := range []struct {
		inFleet     bool
		gap         time.Duration
		least, most int64
	}{{false, time.Second, 1300, 1500}, {true, time.Second, 0, 0}, {true, 20 * time.Millisecond, 26, 100}} {
		synctest.Test(t, func(t *testing.T) {
			// The fake clock begins before the process did, and the watch's times are positive.
			time.Sleep(time.Until(started) + time.Second)
			var watch pluginWatch
			var asked atomic.Int64
			for range 100 {
				watch.keepFresh(int64(time.Since(started)), func() (bool, error) { asked.Add(1); return false, nil }, func() bool { return c.inFleet })
				time.Sleep(c.gap)
			}
			if time.Sleep(2 * pollFor); asked.Load() < c.least || asked.Load() > c.most {
				t.Errorf("%+v: it asked %d times", c, asked.Load())
			}
		})
	}
}
