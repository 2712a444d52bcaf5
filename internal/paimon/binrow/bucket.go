package binrow

import (
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type bucketFunction uint8

const (
	byMurmur bucketFunction = iota
	byModulus
	byHive
)

// Bucketer assigns rows to buckets by their bucket key. It serves one goroutine.
type Bucketer struct {
	function bucketFunction
	encoder  *Encoder
}

// NewBucketer returns a Bucketer for the fields of a bucket key and a value of the option
// bucket-function.type: default (or ""), mod or hive.
func NewBucketer(fields []types.Field, function string) (*Bucketer, error) {
	b := &Bucketer{encoder: NewEncoder(fields)}
	switch strings.ToLower(function) {
	case "", "default":
		b.function = byMurmur
	case "mod":
		b.function = byModulus
		if len(fields) != 1 || fields[0].Type.Kind != types.Int && fields[0].Type.Kind != types.BigInt {
			return nil, errs.New(errs.Invalid, "the bucket function mod needs a bucket key of one INT or BIGINT column")
		}
	case "hive":
		b.function = byHive
	default:
		return nil, errs.New(errs.Unsupported, "the bucket function %q is not supported", function)
	}
	for _, f := range fields {
		timestamp := f.Type.IsTimestamp()
		if !f.Type.Scalar() || timestamp && b.function == byHive {
			return nil, errs.New(errs.Unsupported, "column %q of type %s is not supported by the bucket function %q", f.Name, f.Type, function)
		}
	}
	return b, nil
}

// Bucket returns the bucket of one key among total, which must be positive.
func (b *Bucketer) Bucket(values []types.Value, total int32) int32 {
	switch b.function {
	case byModulus:
		rest := int32(values[0].Int() % int64(total))
		if rest < 0 {
			rest += total
		}
		return rest
	case byHive:
		var h int32
		for i, v := range values {
			h = 31*h + hiveHash(&b.encoder.fields[i].Type, v)
		}
		return h & math.MaxInt32 % total
	default:
		return bucketOf(hashRow(b.encoder.encode(values)), total)
	}
}

// Buckets fills dst with the buckets of the first len(dst) rows of the key's columns.
func (b *Bucketer) Buckets(dst []int32, columns []arrow.Array, total int32) {
	if total == 1 {
		clear(dst)
		return
	}
	if b.function == byMurmur {
		b.encoder.hash(dst, columns)
		reduce(dst, total)
		return
	}
	b.encoder.Reset(columns)
	for i := range dst {
		dst[i] = b.Bucket(b.encoder.valuesAt(i), total)
	}
}

// reduce turns hashes into buckets.
func reduce(hashes []int32, total int32) {
	if total&(total-1) == 0 { // a mask is several times quicker than a division
		for i, hash := range hashes {
			hashes[i] = max(hash, -hash) & (total - 1)
		}
		return
	}
	for i, hash := range hashes {
		hashes[i] = bucketOf(hash, total)
	}
}

// bucketOf is the magnitude of the truncating remainder, which is not the floor modulus.
func bucketOf(hash, total int32) int32 {
	rest := hash % total
	return max(rest, -rest)
}
