package tarn

import "github.com/tarnlake/tarn/internal/observe"

// Metric is one measurement, as given to [Options.Metrics]. It is a plain value, which the hook may
// keep or pass to another goroutine. Later releases may add names and operations, so ignore others.
//
//	Name                   Value                                        Operation
//	commit_seconds         from a commit's first try to its outcome     append, overwrite or compact
//	commit_retries         the races that this commit lost              the same
//	request_seconds        the time of one call to the store            get, stat, list, create, put or delete
//	sorted_runs            the most in one of the buckets just written
//	iceberg_lag_snapshots  how far the Iceberg view is behind
//
// The first three are events, to be counted or summed. The last two are levels, of which the latest holds.
type Metric struct {
	// Name is one of those above.
	Name string
	// Table is the table's full name, or "__manifest" for the catalog's own. It is empty for requests.
	Table string
	// Operation tells kinds of commits and of requests apart.
	Operation string
	// Value is in the unit that ends the name.
	Value float64
	// Failed marks a commit or a request that ended in an error. A request that finds an object
	// missing, or its name taken, has not failed.
	Failed bool
}

func (o Options) observer() observe.Observer {
	observer := observe.Observer{Logger: o.Logger}
	if o.Metrics != nil {
		observer.Metrics = func(m observe.Metric) { o.Metrics(Metric(m)) }
	}
	return observer
}
