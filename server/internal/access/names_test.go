package access

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func namesFrom(t *testing.T, text string) (*Names, error) {
	path := filepath.Join(t.TempDir(), "names")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadNames(path)
}

func TestNamesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{
		"10.0.0.0/8 office\n10.1.0.0/16 fd00::/8 订单 service\n",
		"\ufeff# networks\r\n\r\n10.1.2.3/16, fd00::/8\t订单  service  # new\r\n  10.0.0.0/8=office\r\n\x1a",
		"\"10.0.0.0/8\";\"office\";;\r\"10.1.0.0/16,fd00::/8\";\"订单\u00a0service\"",
	} {
		names, err := namesFrom(t, text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		for addr, want := range map[string]string{"10.1.0.9": "订单 service", "fd00::1": "订单 service", "10.2.0.1": "office", "11.0.0.1": "", "::1": ""} {
			if got := names.Of(netip.MustParseAddr(addr)); got != want {
				t.Errorf("%q names %s %q, want %q", text, addr, got, want)
			}
		}
	}
}

func TestNameIsKeptWhole(t *testing.T) {
	for text, want := range map[string]string{
		"C# gateway":                "C# gateway",
		"C# gateway # new, in test": "C# gateway",
		`"gateway #2, EU" # new`:    "gateway #2, EU",
		`"the ""old"" shop",,`:      `the "old" shop`,
		"Bob's shop - night job 2":  "Bob's shop - night job 2",
		"360 search":                "360 search",
	} {
		names, err := namesFrom(t, "10.0.0.1 "+text)
		if got := names.Of(netip.MustParseAddr("10.0.0.1")); got != want {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func FuzzNamesLine(f *testing.F) {
	f.Add(`"10.1.0.0/16,fd00::/8";"C# ""gateway""" # new`)
	f.Fuzz(func(t *testing.T, line string) {
		networks, name, err := splitNamesLine(line)
		if err == nil && (len(networks) == 0) != (name == "") {
			t.Errorf("%q gave %v and %q", line, networks, name)
		}
	})
}

func TestBadNamesAreRefusedByLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                          "holds no NETWORK NAME line",
		"billing 10.0.0.0/8":                   `line 1 has "billing" where a network`,
		"10.0.0.0/8 10.1.0.0/33 billing":       `line 1 has "10.1.0.0/33" where a network`,
		"\n10.0.0.0/8":                         "line 2 has no name",
		"10.0.0.0/8 a\n10.1.1.1/8 b":           `line 2 names 10.0.0.0/8 "b", and an earlier line names it "a"`,
		"10.0.0.0/8 \xb6\xa9\xb5\xa5":          "line 1 is not UTF-8",
		"10.0.0.1 " + strings.Repeat("x", 200): "over the limit of 128",

		"127.1.0.0,255.255.0.0,checkout":     "has the mask 255.255.0.0 as an address of its own: write the network as 127.1.0.0/16",
		"127.1.0.0 netmask 255.255.0.0 shop": "has the address 255.255.0.0 in its name",
		"127.1.0.0 16 checkout":              "write 127.1.0.0/16",
		"127.1.0.7 - 127.1.0.9 checkout":     "has the address 127.1.0.9 in its name",
		"127.1.0.7 ~127.1.0.9 checkout":      "has the address 127.1.0.9 in its name",
		"127.1.0.7 - 9 checkout":             `has "-" before its name`,
		"127.1.0.7 -9 checkout":              `has "-9" before its name`,
		"127.1.0.7,checkout,team a":          "has a column after the name",
		"127.1.0.7\tcheckout\tteam a":        "has a column after the name",
		"127.1.0.7   checkout   team a":      "has a column after the name",
		`"127.1.0.7","checkout","team a"`:    "has a column after the name",
		`127.1.0.7 "checkout`:                "quotes are not closed",
		";127.1.0.7 checkout":                "begins with a semicolon",
		"127.1.0.7 # checkout":               "has no name",
	} {
		if _, err := namesFrom(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
