package interop

import (
	"strings"
	"testing"
)

// pythonFaults holds what pypaimon does wrong in an exchange, as text that the failure must contain.
// docs/compatibility.md describes each.
type pythonFaults struct{ read, write string }

const (
	wrongRows   = "rows, want"
	missingFile = "FileNotFound"
)

// exchange has each engine write the same table, then each peer read Tarn's and Tarn read theirs.
// A fault of pypaimon must show against Java as well, with no Tarn involved.
func exchange(t *testing.T, table Table, commits []Commit, want []Row, faults pythonFaults) (byTarn, byJava Table) {
	t.Helper()
	byJava = create(t, java, table, commits...)
	expect(t, byJava, Query{}, want, java, ours)
	byTarn = create(t, ours, table, commits...)
	expect(t, byTarn, Query{}, want, java, ours)

	ofJava, ofTarn := compare(t.Context(), python, byJava, Query{}, want), compare(t.Context(), python, byTarn, Query{}, want)
	expectFault(t, "pypaimon reading Java's table", ofJava, faults.read)
	expectFault(t, "pypaimon reading Tarn's table", ofTarn, faults.read)
	if faults.read == wrongRows && !t.Failed() && ofJava.Error() != ofTarn.Error() {
		t.Errorf("pypaimon misreads the two tables differently:\nJava's: %v\nTarn's: %v", ofJava, ofTarn)
	}

	byPython, err := tryCreate(t, python, table, commits...)
	if err == nil {
		err = compare(t.Context(), java, byPython, Query{}, want)
		expectSameAsJava(t, byPython)
	}
	expectFault(t, "pypaimon writing for Java", err, faults.write)
	return byTarn, byJava
}

// expectFault checks that err shows the symptom, or is nil if there is no symptom.
func expectFault(t *testing.T, action string, err error, symptom string) {
	t.Helper()
	switch {
	case err == nil && symptom != "":
		t.Errorf("%s no longer fails with %q", action, symptom)
	case err != nil && (symptom == "" || !strings.Contains(err.Error(), symptom)):
		t.Errorf("%s: %v", action, err)
	}
}

// expectSameAsJava checks that Tarn finds the rows that Java finds, and fails where Java does.
func expectSameAsJava(t *testing.T, table Table) {
	t.Helper()
	rows, javaErr := java.Read(t.Context(), table, Query{})
	if javaErr == nil {
		expect(t, table, Query{}, rows, ours)
	} else if rows, err := ours.Read(t.Context(), table, Query{}); err == nil {
		t.Errorf("Tarn finds %d rows in %s, where Java fails: %v", len(rows), table.Name, javaErr)
	}
}
