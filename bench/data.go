package main

import (
	"iter"
	"math/bits"
	"strconv"
	"time"
)

// order is a row of the tables that the subcommands make.
type order struct {
	id       int64
	customer int64
	amount   float64
	status   string
	note     string
	updated  int64 // microseconds
}

// initialOrders yields every id below size, in no order.
func initialOrders(size int) iter.Seq[order] {
	return func(yield func(order) bool) {
		for i := range uint64(size) {
			if !yield(newOrder(shuffled(i, uint64(size), initial), initial)) {
				return
			}
		}
	}
}

// initial is the version of a row that no upsert has touched.
const initial = 1

var (
	statuses = []string{"open", "paid", "packed", "shipped", "returned"}
	remarks  = []string{"leave at the door", "gift", "call on arrival", "fragile", "second floor", "no invoice", "express"}
)

func newOrder(id, version uint64) order {
	a := mix(id<<8 | version)
	b := mix(a)
	return order{
		id:       int64(id),
		customer: int64(a % 200_000),
		amount:   float64(a>>20%100_000) / 100,
		status:   statuses[a>>40%uint64(len(statuses))],
		note:     remarks[a>>50%uint64(len(remarks))] + " ref " + strconv.FormatUint(b>>16, 36),
		updated:  1_700_000_000_000_000 + int64(b%30_000_000_000_000),
	}
}

func (o order) appendCSV(b []byte) []byte {
	b = append(strconv.AppendInt(b, o.id, 10), ',')
	b = append(strconv.AppendInt(b, o.customer, 10), ',')
	b = append(strconv.AppendFloat(b, o.amount, 'f', -1, 64), ',')
	b = append(append(b, o.status...), ',')
	b = append(append(b, o.note...), ',')
	return append(time.UnixMicro(o.updated).UTC().AppendFormat(b, "2006-01-02 15:04:05.000000"), '\n')
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// shuffled returns element i of a permutation of [0, n) without holding it in memory. Each round
// permutes the integers below the next power of two, so repeating them returns to the range.
func shuffled(i, n, seed uint64) uint64 {
	width := bits.Len64(n)
	for {
		for range 3 {
			i = (i*0x9e3779b97f4a7c15 + seed) & (1<<width - 1)
			i ^= i >> (width/2 + 1)
		}
		if i < n {
			return i
		}
	}
}
