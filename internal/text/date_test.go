package text

import (
	"fmt"
	"testing"
	"time"
)

func TestISODateAgreesWithTime(t *testing.T) {
	agree := func(s string) {
		want, err := time.Parse(time.DateOnly, s)
		if days, ok := ISODate([]byte(s)); ok != (err == nil) || ok && int64(days)*secondsPerDay != want.Unix() {
			t.Fatalf("%q gives %d, %t; want %v, %v", s, days, ok, want, err)
		}
	}
	for _, year := range []int{0, 1, 4, 100, 400, 1899, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999} {
		for month := range 14 {
			for day := range 33 {
				agree(fmt.Sprintf("%04d-%02d-%02d", year, month, day))
			}
		}
	}
	for at := range ISODateBytes {
		for c := range 256 {
			s := []byte("2024-11-21")
			s[at] = byte(c)
			agree(string(s))
		}
	}
}
