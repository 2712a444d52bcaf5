package cache

import "testing"

func TestKeepsTheMostRecentlyUsedWithinItsLimit(t *testing.T) {
	c := New(30)
	want := func(held string) {
		t.Helper()
		var got string
		for _, key := range []string{"a", "b", "c", "d"} {
			if value, ok := c.Get(key); ok {
				got += value.(string)
			}
		}
		if got != held {
			t.Errorf("holds %q, want %q", got, held)
		}
	}
	c.Add("a", "a", 9) // and one for the key
	c.Add("b", "b", 9)
	c.Add("c", "c", 9)
	want("abc")
	c.Get("a")
	c.Add("d", "d", 9)
	want("acd")
	c.Add("d", "D", 9)
	want("acD")
	c.Add("b", "b", 30)
	want("acD")
	c.Add("b", "b", 19)
	want("bD")
}
