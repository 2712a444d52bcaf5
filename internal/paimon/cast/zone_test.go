package cast

import (
	"os"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestMain(m *testing.M) {
	Zone = time.UTC
	os.Exit(m.Run())
}

func TestTimesThatAClockSkipsOrRepeats(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	Zone = berlin
	t.Cleanup(func() { Zone = time.UTC })
	for shown, want := range map[string]string{
		"2024-03-31 01:59:00": "2024-03-31 00:59:00", "2024-03-31 02:30:00": "2024-03-31 01:30:00", "2024-03-31 03:00:00": "2024-03-31 01:00:00",
		"2024-10-27 02:30:00": "2024-10-27 00:30:00", "2024-10-27 03:00:00": "2024-10-27 02:00:00",
	} {
		m, err := parseTimestamp([]byte(shown), 0)
		if got := time.UnixMilli(m.instant().millis).UTC().Format(time.DateTime); err != nil || got != want {
			t.Errorf("%s is %s in UTC, %v; want %s", shown, got, err, want)
		}
	}
}
