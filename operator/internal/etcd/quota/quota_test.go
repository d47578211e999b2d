package quota

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mi             = 1 << 20
	largestRequest = 3 * mi / 2
)

func TestSharesOfAVolume(t *testing.T) {
	for _, c := range []struct{ volume, setAside, quota, log, count int64 }{
		{512, 0, 128, 256, 21},
		{1024, 0, 256, 512, 170},
		{8192, 0, 3840, 512, 170},
		{20480, 0, 8192, 4096, 2560},
		{102400, 0, 8192, 86016, 10000},
		{1024, 256, 256, 512, 170},
		{1024, 512, 256, 256, 21},
		{1024, 768, 128, 128, 10},
		{1024, 2000, 1, 0, 1},
	} {
		got := Divide(c.volume*mi, c.setAside*mi)
		if count := got.SnapshotCount(largestRequest); got != (Shares{c.quota * mi, c.log * mi}) || count != c.count {
			t.Errorf("%+v: got a quota of %dMi, a log of %dMi and a count of %d", c, got.Quota/mi, got.Log/mi, count)
		}
	}
}

func TestTheSharesNeverExceedTheVolume(t *testing.T) {
	for volume := int64(64 * mi); volume < 64<<30; volume += volume / 7 {
		for setAside := int64(0); setAside < volume-2*leastQuota; setAside += volume / 13 {
			s := Divide(volume, setAside)
			if s.Quota+s.Log+setAside > volume || setAside == 0 && 2*s.Quota+s.Log > volume {
				t.Fatalf("a volume of %d with %d set aside gets %+v", volume, setAside, s)
			}
		}
	}
}

func TestQuotaLeavesRoomForTheLogAndADefragmentation(t *testing.T) {
	for volume, want := range map[string]string{"256Mi": "64Mi", "1Gi": "256Mi", "8Gi": "3840Mi", "1Ti": "8Gi"} {
		size := resource.MustParse(volume)
		if got := resource.NewQuantity(For(size.Value()), resource.BinarySI).String(); got != want {
			t.Errorf("a volume of %s gets the quota %s, want %s", volume, got, want)
		}
	}
}
