package repeats

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// shelf packs values as the writer does, and checks that each reads back.
type shelf struct {
	Packer
	stored [][]byte // by event, from 1
}

func (s *shelf) put(t testing.TB, value []byte) (size int) {
	t.Helper()
	seq := uint64(len(s.stored) + 1)
	stored := s.Pack(seq, value, 1)
	s.stored = append(s.stored, stored)
	got, err := Unpack(nil, seq, stored, func(seq uint64) []byte { return s.stored[seq-1] })
	if err != nil || !bytes.Equal(got, value) {
		t.Fatalf("value %d does not read back: %v", seq, err)
	}
	return len(stored)
}

// noise returns bytes that do not compress, and that begin as a body may.
func noise(seed byte, n int) []byte {
	value := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(value)
	value[0] = 1
	return value
}

func TestARepeatedValueCostsAFewBytes(t *testing.T) {
	var s shelf
	value := noise(1, 200_000)
	s.put(t, value)
	if size := s.put(t, value); size > 16 {
		t.Errorf("the repeat took %d bytes", size)
	}
}

func TestAValueThatKeepsChangingStaysCheap(t *testing.T) {
	const changes = 300
	var s shelf
	value := noise(1, 100_000)
	random := rand.New(rand.NewPCG(1, 2))
	total := 0
	for i := range changes {
		value = slices.Insert(slices.Clone(value), 1+random.IntN(len(value)-1), noise(byte(i), 30)...)
		total += s.put(t, value)
	}
	if each := total / changes; each > len(value)/25 {
		t.Errorf("each value took %d bytes of %d", each, len(value))
	}
}

func FuzzRepeats(f *testing.F) {
	f.Add([]byte{1, 5, 0, 0, 2, 'a', 'b'}, uint16(700))
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0x0f, 0}, uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, at uint16) {
		var s shelf
		value := noise(1, 4096)
		s.put(t, value)
		s.put(t, slices.Insert(slices.Clone(value), 1+int(at)%len(value), data...))

		// A damaged list of pieces may give an error or wrong bytes, which the record's checksum then finds.
		_, _ = Unpack(nil, 3, append([]byte{piecesMark}, data...), func(seq uint64) []byte { return s.stored[seq-1] })
	})
}

// BenchmarkPack times what a new table of 10,000 topics adds to a registration.
func BenchmarkPack(b *testing.B) {
	var values [][]byte
	for seed := range byte(50) { // a segment's worth
		values = append(values, noise(seed, 300_000))
	}
	var p Packer
	for i := 0; b.Loop(); i++ {
		if i%len(values) == 0 {
			p = Packer{}
		}
		p.Pack(uint64(i+1), values[i%len(values)], 0)
	}
}
