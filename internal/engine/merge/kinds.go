package merge

// Paimon's row kinds, as stored.
const (
	Insert int8 = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// KindNames are Paimon's spellings of the kinds.
var KindNames = [...]string{Insert: "+I", UpdateBefore: "-U", UpdateAfter: "+U", Delete: "-D"}

// IsRetraction reports whether a row of this kind removes its key.
func IsRetraction(kind int8) bool { return kind&1 != 0 }

// CountRetractions returns how many of the rows remove their key.
func CountRetractions(kinds []int8) int {
	n := 0
	for _, kind := range kinds {
		n += int(kind & 1)
	}
	return n
}
