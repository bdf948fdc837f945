package access

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/routelog/routelog/server/remoting"
)

func keysFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "keys")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func policy(t testing.TB, config Config) *Policy {
	config.KeysFile = keysFile(t, "ops=hunter2\napp=hunter3\n")
	p, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func signed(code remoting.Code, key, secret string) *remoting.Frame {
	f := remoting.NewRequest(code, "topic", "orders")
	f.Sign(key, secret)
	return f
}

func TestEachRequestNeedsItsList(t *testing.T) {
	p := policy(t, Config{Clients: []string{"127.0.1.0/24"}, Brokers: []string{"127.0.2.0/24"}, Admin: []string{"127.0.3.1"}})
	callers := []string{"127.0.1.5:1", "127.0.2.5:1", "127.0.3.1:1", "127.0.3.2:1"}
	for want, codes := range map[string][]remoting.Code{
		"-y--": {103, 104, 217, 322, 904},
		"--y-": {100, 102, 205, 216, 318, 319, 327},
		"yyy-": {101, 105, 106, 206, 219, 224, 304, 311, 312, 313, 901, 9999},
	} {
		for _, code := range codes {
			for i, caller := range callers {
				if _, err := p.Check(caller, nil, &remoting.Frame{Code: code}); (err == nil) != (want[i] == 'y') {
					t.Errorf("request %d from %s: %v", code, caller, err)
				}
			}
		}
	}
}

func TestUnsetListAllowsOnlyItsOwnRequests(t *testing.T) {
	p := policy(t, Config{Clients: []string{"127.0.1.1"}})
	for code, want := range map[remoting.Code]bool{remoting.GetRoute: false, remoting.RegisterBroker: true, remoting.PutKV: true} {
		if _, err := p.Check("127.0.0.9:1", nil, &remoting.Frame{Code: code}); (err == nil) != want {
			t.Errorf("request %d: %v", code, err)
		}
	}
	if !p.Open() || policy(t, Config{Brokers: []string{"::1"}, Admin: []string{"::1"}}).Open() {
		t.Error("a policy is open exactly if a stranger can write")
	}
}

func TestListsAsWindowsOrAPasteGivesThem(t *testing.T) {
	for _, list := range []string{
		"127.0.3.1\r\nkey:ops\r\n", "\ufeff127.0.3.1\rkey:ops\x1a", "127.0.3.1\u200b,\u00a0key:\u200bops\n",
	} {
		p := policy(t, Config{Admin: []string{list}})
		_, byAddress := p.Check("127.0.3.1:1", nil, &remoting.Frame{Code: remoting.PutKV})
		_, byKey := p.Check("127.0.0.9:1", nil, signed(remoting.PutKV, "ops", "hunter2"))
		if byAddress != nil || byKey != nil {
			t.Errorf("%q gave %v and %v", list, byAddress, byKey)
		}
	}
}

func TestAHeaderAloneMayBeABrokers(t *testing.T) {
	p := policy(t, Config{Brokers: []string{"127.0.2.1,key:app"}})
	for _, test := range []struct {
		remote, key string
		want        bool
	}{
		{remote: "127.0.2.1:1", want: true},
		{remote: "127.0.0.9:1", key: "app", want: true},
		{remote: "127.0.0.9:1", key: "ops"},
		{remote: "127.0.0.9:1"},
	} {
		header := remoting.NewRequest(remoting.RegisterBroker, "AccessKey", test.key)
		if got := p.MayBeBroker(test.remote, nil, header); got != test.want {
			t.Errorf("%+v gave %v", test, got)
		}
	}
}

func TestIdentities(t *testing.T) {
	p := policy(t, Config{Admin: []string{" key:ops ; cert:ops.test,", "::ffff:127.0.3.0/120,fe80::/10"}})
	const put, stranger = remoting.PutKV, "127.0.0.9:1"
	for _, test := range []struct {
		remote  string
		certs   []string
		req     *remoting.Frame
		want    Identity
		refusal string
	}{
		{stranger, nil, signed(put, "ops", "hunter2"), Identity{"key:ops", true}, ""},
		{stranger, []string{"alias", "ops.test"}, signed(put, "app", "hunter3"), Identity{"cert:ops.test", true}, ""},
		{"127.0.3.4:1", nil, signed(put, "ops", "guess"), Identity{"key:ops", false}, ""},
		{"[::ffff:127.0.3.4]:1", nil, signed(put, "", ""), Identity{}, ""}, // as the C++ client signs
		{"[fe80::1%lo]:1", nil, &remoting.Frame{Code: put}, Identity{}, ""},
		{stranger, nil, signed(remoting.RegisterBroker, "app", "hunter3"), Identity{"key:app", true}, ""},
		{stranger, nil, signed(put, "app", "hunter3"), Identity{"key:app", true}, "127.0.0.9 as key:app is not in --allow-admin"},
		{stranger, []string{"ops"}, &remoting.Frame{Code: put}, Identity{"cert:ops", true}, "as cert:ops is not in"},
		{stranger, nil, signed(put, "ops", "hunter3"), Identity{"key:ops", false}, "signature is wrong"},
		{stranger, nil, signed(put, "new", ""), Identity{"key:new", false}, "signature is wrong"},
		{stranger, nil, signed(put, "hunter2", "ops"), Identity{"key:(a secret, sent in place of its key)", false}, "signature is wrong"},
		{stranger, nil, signed(put, strings.Repeat("仓", 999), ""), Identity{"key:" + strings.Repeat("仓", 42), false}, "is not in"},
	} {
		got, err := p.Check(test.remote, test.certs, test.req)
		if got != test.want || (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%v from %s: got %v, %v; want %v, %q", test.req.Fields, test.remote, got, err, test.want, test.refusal)
		}
	}
}

func TestBadConfigIsNamedWithoutItsSecrets(t *testing.T) {
	for _, test := range []struct{ list, keys, want string }{
		{"127.0.0.0/33", "a=b", `--allow-admin: entry 1, "127.0.0.0/33", is not a network`},
		{"::1,host.test", "a=b", `entry 2, "host.test"`},
		{"cert:", "a=b", "entry 1"},
		{" , ", "a=b", "no entry"},
		{"key:ops", "a=b", "key:ops has no secret"},
		{"key:ops:hunter2", "a=b", "key:ops:... has no secret"},
		{"ops=hunter2", "a=b", `"ops=..."`},
		{"", "# none\n", "holds no ACCESSKEY=SECRET line"},
		{"", "a=b\r\nops hunter2\r\n", "line 2 is not ACCESSKEY=SECRET"},
		{"", "ops: hunter2==", "line 1 is not"},
		{"", "ops=", "line 1 is not"},
		{"", "ops=hunter2 # note", "line 1 has spaces"},
		{"", "ops=hunter2\nops=hunter3", "line 2 gives another secret"},
		{"", "ops=hunter\xe9", "line 1 is not UTF-8"},
		{"", "o\x00p\x00s\x00", "is not text"},
	} {
		_, err := New(Config{Admin: []string{test.list}, KeysFile: keysFile(t, test.keys)})
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestKeysFileAsPeopleSaveIt(t *testing.T) {
	const clean = "ops=c2Vj#cmV0==\napp=密码\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, clean + clean, "# \xb2\xd6\xbf\xe2\n\n" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"\tops = \"c2Vj#cmV0==\"\u00a0\n\ufeffapp='密码'\u200b",
	} {
		if got, err := readSecrets(keysFile(t, text)); !maps.Equal(got, map[string]string{"ops": "c2Vj#cmV0==", "app": "密码"}) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func FuzzKeysFile(f *testing.F) {
	f.Add([]byte("# keys\r\nops = 'a b'\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		secrets, _ := readSecrets(keysFile(t, string(raw)))
		for key, secret := range secrets {
			again, err := parseSecrets([]string{key + `="` + secret + `"`})
			if secret == "" || again[key] != secret {
				t.Errorf("%q=%q reads back as %q, %v", key, secret, again, err)
			}
		}
	})
}

func BenchmarkCheckLookup(b *testing.B) {
	req := signed(remoting.GetRoute, "app", "hunter3")
	for _, list := range []string{"", "127.0.0.1", "key:app"} {
		b.Run("clients="+list, func(b *testing.B) {
			p := policy(b, Config{Clients: strings.Fields(list)})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Check("127.0.0.1:1", nil, req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
