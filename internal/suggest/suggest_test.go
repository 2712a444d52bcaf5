package suggest

import "testing"

func TestHint(t *testing.T) {
	candidates := []string{"a", "id", "price", "prices", "order_id", "größe"}
	for name, want := range map[string]string{
		"ID": "id", "di": "id", "A": "a", "pirce": "price", "pricess": "prices", "OrderId": "order_id",
		"grösse": "größe", "x": "", "": "", "colour": "",
	} {
		if want != "" {
			want = `; did you mean "` + want + `"?`
		}
		if got := Hint(name, candidates); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
