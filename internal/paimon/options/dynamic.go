package options

import "math"

// Dynamic says how a keyed table without a bucket count fills its buckets.
type Dynamic struct {
	TargetKeys int64
	MaxBuckets int // of a partition; -1 for as many as the format allows
	// Java's engines share a partition's new keys among Assigners of their Channels. Each of those
	// fills buckets of its own.
	Assigners, Channels int
}

func parseDynamic(r *reader) Dynamic {
	d := Dynamic{
		TargetKeys: get(r, parseLong, 2_000_000, "dynamic-bucket.target-row-num"),
		MaxBuckets: get(r, intFrom(math.MinInt32), -1, "dynamic-bucket.max-buckets"),
		Assigners:  get(r, intFrom(math.MinInt32), 1, "dynamic-bucket.initial-buckets", "dynamic-bucket.assigner-parallelism"),
	}
	d.Channels = get(r, intFrom(math.MinInt32), d.Assigners, "dynamic-bucket.assigner-parallelism")
	d.Assigners = min(d.Assigners, d.Channels)
	return d
}

// Usable reports whether the numbers leave a key any bucket to go to.
func (d Dynamic) Usable() bool {
	return d.TargetKeys > 0 && d.Assigners > 0 && (d.MaxBuckets > 0 || d.MaxBuckets == -1)
}
