// Package suggest finds the name that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Hint returns `; did you mean "x"?` for the candidate closest to name, to end a message with, or
// "" if none is close.
func Hint(name string, candidates []string) string {
	typed := []rune(strings.ToLower(name))
	hint, limit := "", min(len(typed)/3+1, len(typed)-1, 3)
	for _, candidate := range candidates {
		known := []rune(strings.ToLower(candidate))
		if max(len(known)-len(typed), len(typed)-len(known)) > limit { // or a long name costs its length times all of theirs
			continue
		}
		if d := distance(typed, known); d <= limit {
			hint, limit = fmt.Sprintf("; did you mean %q?", candidate), d-1
		}
	}
	return hint
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range b {
			change := 1
			if a[i] == b[j] {
				change = 0
			}
			row[j+1] = min(above[j]+change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
