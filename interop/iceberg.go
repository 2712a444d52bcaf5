package interop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// View says where an Iceberg reader finds a table, and what to read of it.
type View struct {
	// Location is a metadata file, or the directory above metadata/version-hint.text.
	Location string `json:"location,omitempty"`
	// Catalog is the URL of a REST catalog that has the table Name, in place of Location.
	Catalog string `json:"catalog,omitempty"`
	Name    string `json:"name,omitempty"`
	Token   string `json:"token,omitempty"`
	S3      *S3    `json:"s3,omitempty"`

	Snapshot int64       `json:"snapshot,omitempty"`
	Tag      string      `json:"tag,omitempty"`
	Where    []Condition `json:"where,omitempty"`
}

// S3 is a server and the keys to it.
type S3 struct {
	Endpoint  string `json:"endpoint"`
	AccessKey string `json:"accessKey"`
	SecretKey string `json:"secretKey"`
}

// Result is rows with the names of their columns.
type Result struct {
	Columns []string
	Rows    []Row
}

// ViewPlan is what Java Iceberg's planner reports of a scan.
type ViewPlan struct {
	Manifests, SkippedManifests int      // of data files
	Files                       []string // the data files to read
	SkippedFiles                int      // in the manifests that were not skipped
}

// StartPyIceberg starts PyIceberg from the checkout at root.
func StartPyIceberg(root string) (*Peer, error) { return startIcebergScript(root, "pyiceberg") }

// StartDuckDB starts DuckDB, with its Iceberg extension, from the checkout at root.
func StartDuckDB(root string) (*Peer, error) { return startIcebergScript(root, "duckdb") }

func startIcebergScript(root, name string) (*Peer, error) {
	python := filepath.Join(root, ".tools", "pyiceberg", "bin", "python")
	return start(name, exec.Command(python, filepath.Join(root, "interop", "python", name+"_driver.py")))
}

// StartJavaIceberg starts Java Iceberg's generic reader from the checkout at root.
func StartJavaIceberg(root string) (*Peer, error) {
	home := filepath.Join(root, ".tools", "iceberg")
	classPath := filepath.Join(home, "classes") + string(os.PathListSeparator) + filepath.Join(home, "lib", "*")
	return start("java-iceberg", exec.Command("java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, "IcebergDriver"))
}

// StartIcebergGo starts iceberg-go from the checkout at root.
func StartIcebergGo(root string) (*Peer, error) {
	return start("iceberg-go", exec.Command(filepath.Join(root, ".tools", "iceberg-go", "driver")))
}

// ReadView has an Iceberg reader scan a table.
func (p *Peer) ReadView(ctx context.Context, v View) (result Result, err error) {
	err = p.call(ctx, "read", Table{}, v, &result)
	return result, err
}

// PlanView has Java Iceberg plan a scan.
func (p *Peer) PlanView(ctx context.Context, v View) (plan ViewPlan, err error) {
	err = p.call(ctx, "plan", Table{}, v, &plan)
	return plan, err
}

// ListViews has an Iceberg reader name the tables of v's catalog that lie in the namespace v.Name.
func (p *Peer) ListViews(ctx context.Context, v View) (names []string, err error) {
	err = p.call(ctx, "list", Table{}, v, &names)
	return names, err
}

// RunSQL has DuckDB run statements in a new database, and returns the result of the last.
func (p *Peer) RunSQL(ctx context.Context, sql string) (result Result, err error) {
	err = p.call(ctx, "sql", Table{}, sql, &result)
	return result, err
}

// Expire has Java Paimon expire all but the newest snapshots.
func (p *Peer) Expire(ctx context.Context, t Table, keep int) error {
	return p.call(ctx, "expire", t, keep, nil)
}

// CleanOrphans has Java Paimon remove the files that it knows no use for, however new.
func (p *Peer) CleanOrphans(ctx context.Context, t Table) error {
	return p.call(ctx, "clean-orphans", t, nil, nil)
}
