package event

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protowire"
)

// fill gives every field a value that is not zero, so a field that the codec forgets shows as a difference.
func fill(v reflect.Value, random *rand.Rand) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(string(rune('a' + random.IntN(26))))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(int64(random.Int32()|1) - 1<<30)
	case reflect.Uint8, reflect.Uint32, reflect.Uint64:
		v.SetUint(1) // in range as an index
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.UnixMilli(1 + random.Int64N(1<<41)).UTC()))
			return
		}
		for _, field := range v.Fields() {
			fill(field, random)
		}
	}
}

func TestEveryFieldOfEveryKindSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range kinds {
		t.Run(string(kind.name), func(t *testing.T) {
			var want Event
			fill(reflect.ValueOf(&want).Elem(), random)
			want.Data = kind.payload()
			fill(reflect.ValueOf(want.Data).Elem(), random)
			if want.Kind() != kind.name {
				t.Fatalf("the payload says it is %s", want.Kind())
			}

			got, err := Decode(want.AppendRecord([]byte("before"))[len("before"):])
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("record: %v\n%s", err, diff)
			}
			text, err := json.Marshal(want)
			if err != nil {
				t.Fatal(err)
			}
			err = json.Unmarshal(text, &got)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Rebased{}, "Tables")); err != nil || diff != "" {
				t.Errorf("JSON: %v\n%s", err, diff)
			}
		})
	}
}

func TestRecordsCanGainFields(t *testing.T) {
	e := Event{Seq: 7, Data: &KeyPut{Namespace: "n", Key: "k"}}
	record := protowire.AppendString(protowire.AppendTag(e.AppendRecord(nil), 40, protowire.BytesType), "from a later version")
	got, err := Decode(record)
	if err != nil || !cmp.Equal(got.Data, e.Data) {
		t.Fatalf("got %+v, %v", got.Data, err)
	}
	if got.Hash == e.Hash {
		t.Error("the hash does not cover the unknown field")
	}
}

func TestDecodeRefusesWhatItCannotApply(t *testing.T) {
	e := Event{Seq: 1, Data: &Stopped{}}
	record := e.AppendRecord(nil)
	record[len(record)-1] = byte(len(kinds))
	if _, err := Decode(record); !errors.Is(err, ErrUnknownKind) {
		t.Errorf("a newer kind gave %v", err)
	}
	for _, tables := range []Tables{{Rows: []Row{{0}}}, {Topics: []Topic{{Name: "t"}}}} {
		if _, err := DecodeTables(tables.Append(nil)); err == nil {
			t.Errorf("%+v has an index out of range, and was accepted", tables)
		}
	}
}
