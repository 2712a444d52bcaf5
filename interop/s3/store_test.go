package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return newWarehouse(t).store() })
}

func TestOneOfRacingMultipartUploadsWins(t *testing.T) {
	w := newWarehouse(t)
	s := w.store()
	data, results := make([][]byte, 4), make([]error, 4)
	var racers sync.WaitGroup
	for i := range data {
		data[i] = make([]byte, 17<<20)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data[i])
	}
	for i := range data {
		racers.Go(func() { results[i] = storetest.Create(t.Context(), s, "large", data[i]) })
	}
	racers.Wait()
	stored, err := s.Get(t.Context(), "large")
	check(t, err)
	winner := slices.IndexFunc(data, func(d []byte) bool { return bytes.Equal(d, stored) })
	for i, err := range results {
		if i == winner && err != nil || i != winner && !errors.Is(err, fs.ErrExist) || winner < 0 {
			t.Errorf("racer %d got %v, and the object is that of %d", i, err, winner)
		}
	}
	left, err := w.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &w.bucket, Prefix: new("w/large")})
	if check(t, err); len(left.Uploads) > 0 {
		t.Errorf("%d uploads were left", len(left.Uploads))
	}
}

func TestManyObjectsUnderAHadoopMarker(t *testing.T) {
	w := newWarehouse(t)
	s := w.store()
	_, err := w.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &w.bucket, Key: new("w/k=a b+%2F/"), Body: strings.NewReader("")})
	check(t, err)
	var want, got []string
	for i := range 1001 {
		want = append(want, fmt.Sprintf("k=a b+%%2F/%04d <é&+>", i))
		check(t, s.Put(t.Context(), want[i], nil))
	}
	for info, err := range s.List(t.Context(), "k=a b+%2F") {
		check(t, err)
		got = append(got, "k=a b+%2F/"+info.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("listed %d names, want %d", len(got), len(want))
	}
	check(t, s.Delete(t.Context(), append(got, "k=a b+%2F")...))
	if left := w.objects(); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}
