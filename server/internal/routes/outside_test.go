package routes

import (
	"strings"
	"testing"
)

func TestOutsideAddresses(t *testing.T) {
	outside, err := ParseOutside([]string{
		"172.17.0.2=203.0.113.7, 172.17.0.2:10921 = mq.example.com:30921;",
		"Broker-0.mq:10911=203.0.113.8\r\n",
		"[fd00::1]:10911=[2001:db8::1]:30911",
	})
	if err != nil {
		t.Fatal(err)
	}
	for inside, want := range map[string]string{
		"172.17.0.2:10911":         "203.0.113.7:10911",
		"172.17.0.2:10921":         "mq.example.com:30921",
		"broker-0.mq:10911":        "203.0.113.8:10911",
		"fd00:0:0:0:0:0:0:1:10911": "[2001:db8::1]:30911",
		"[fd00::1]:10911":          "[2001:db8::1]:30911",
		"172.17.0.20:10911":        "172.17.0.20:10911",
		"broker-0.mq:10921":        "broker-0.mq:10921",
		"no port":                  "no port",
	} {
		if got, hasRule := outside.Lookup(inside); got != want || hasRule != (want != inside) {
			t.Errorf("%s is told as %s, want %s; hasRule is %v", inside, got, want, hasRule)
		}
	}
}

func TestBadOutsideAddressesAreNamed(t *testing.T) {
	for rules, want := range map[string]string{
		" ":                     "has no rule",
		"a:1":                   "write INSIDE=OUTSIDE",
		"a:1=":                  `"" is not HOST`,
		"10911=30911":           `"10911" is not HOST`,
		"10.0.0.0/8=b":          `"10.0.0.0/8" is not HOST`,
		"a:1=tcp://b:1":         "is not HOST",
		"a:1=b:65536":           `"65536" is not a port`,
		"a:1=0.0.0.0:1":         "cannot connect to 0.0.0.0",
		"a=b:1":                 "inside port too",
		"a:1=b:1,a:1=c:1":       "a:1 already has the outside address b:1",
		"a:1=b:1,c:1=B":         "b:1 is already the outside address of a:1",
		"a:1=b:1 c:1=d:1":       "is not HOST",
		"10.0.0.1=b,10.0.0.2=b": "each broker needs its own",
	} {
		if _, err := ParseOutside([]string{rules}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rules, err, want)
		}
	}
}

func FuzzOutside(f *testing.F) {
	f.Add("172.17.0.2=203.0.113.7,[fd00::1]:1=mq:2")
	f.Fuzz(func(t *testing.T, rules string) {
		outside, err := ParseOutside([]string{rules})
		if err != nil {
			return
		}
		for inside, want := range outside.byInside {
			if got := outside.of(inside.String()); inside.port != "" && got != want.String() {
				t.Errorf("%s is told as %s, want %s", inside, got, want)
			}
		}
	})
}
