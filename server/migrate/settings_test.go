package migrate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/routelog/routelog/eventlog/event"
)

// load reads text as a namesrv.properties in the working directory, so that messages have a short path.
func load(t *testing.T, text string) (*Settings, error) {
	t.Chdir(writeDir(t, map[string]string{"f": text}))
	return Load("f")
}

func writeDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// In GBK the last byte of 運 is a backslash, which must not swallow the line after it.
const clean = `# 监听端口
listenPort=9877
rocketmqHome=/opt/運
bindAddress=127.0.0.2
scanNotActiveBrokerInterval=2500
serverChannelMaxIdleTimeSeconds=300
configBlackList=kvConfigPath;supportActingMaster
enableControllerInNamesrv=false
enableTopicList=false
waitSecondsForService=7
orderMessageEnable=true
`

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	want := &Settings{
		Listen: "127.0.0.2:9877", ScanInterval: 2500 * time.Millisecond, IdleTimeout: 5 * time.Minute,
		Switches: event.Switches{EnableAllTopicList: true, ReturnOrderTopicConfigToBroker: true, OrderMessageEnable: true, WaitSecondsForService: 7},
		Locked:   []string{"supportActingMaster"},
		Notes:    []string{"f: ignoring keys that only tune Apache's JVM: rocketmqHome"},
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	_, keyFirst, _ := strings.Cut(clean, "\n")
	for name, text := range map[string]string{
		"clean":                clean,
		"CRLF":                 with("\n", "\r\n"),
		"CR":                   with("\n", "\r"),
		"no last newline":      strings.TrimSpace(clean),
		"Ctrl-Z":               strings.TrimSpace(clean) + "\x1a",
		"byte-order mark":      "\ufeff" + keyFirst,
		"two files joined":     with("bindAddress", "\ufeffbindAddress"),
		"UTF-16LE":             encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with("\n", "\r\n")),
		"UTF-16BE":             encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"GBK":                  encode(t, simplifiedchinese.GBK, clean),
		"Latin-1 comment":      "# caf\xe9\n" + keyFirst,
		"colons":               with("=", ": "),
		"spaces as separators": with("=", " "),
		"stray spaces":         with("=", " \t= ", "\n", " \t\n\n  "),
		"wide spaces":          with("=", "\u3000=\u00a0", "\n", "\u200b\n\u3000"),
		"upper case values":    with("true", "TRUE", "false", "False"),
		"continued line":       with("9877\n", "98\\\r\n   77\r\n"),
		"comment ending in \\": with("端口", "\\"),
		"bang comment":         with("#", "!"),
		"escapes":              with("9877", `\u00398\77`),
		"Windows path":         with("/opt/運", `C:\users\mq`),
		"placeholder":          with("/opt/運", `${rocketmqHome}`),
		"same key twice":       clean + "listenPort=9877\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(t, text)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Settings{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestListenAndIdleDefaults(t *testing.T) {
	for text, want := range map[string]Settings{
		"":                                  {},
		"listenPort=0":                      {Listen: ":0"},
		"bindAddress=::1":                   {Listen: "[::1]:9876"},
		"bindAddress=[::1]":                 {Listen: "[::1]:9876"},
		"bindAddress=mq-1.local":            {Listen: "mq-1.local:9876"},
		"serverChannelMaxIdleTimeSeconds=0": {IdleTimeout: -1},
	} {
		want.Switches = event.DefaultSwitches()
		if got, err := load(t, text); err != nil || !cmp.Equal(&want, got, cmpopts.IgnoreUnexported(want)) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestNotes(t *testing.T) {
	s, err := load(t, `listenPort=1
serverWorkerThreads=8
orderMesageEnable=true
LISTEN_PORT=3
brokerName=a
kvConfigPath=/kv.json
useTLS=false
enableShutdownGracefully=TRUE
tls.server.mode=enforcing
listenPort=2
`)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`f:1: "listenPort" is set again on line 10, which wins`,
		`f:3: ignoring unknown key "orderMesageEnable"; did you mean orderMessageEnable?`,
		`f:4: ignoring unknown key "LISTEN_PORT"; did you mean listenPort?`,
		`f:5: ignoring unknown key "brokerName"`,
		`f:6: kvConfigPath is only for 'routelog import': a running node keeps its KV config in the data directory`,
		`f:8: enableShutdownGracefully is ignored: routelog does not linger, but closes connections so that callers move on`,
		`f:9: "tls.server.mode" is ignored here, as it is by Apache's NameServer: see the --tls flags of 'routelog serve'`,
		`f: ignoring keys that only tune Apache's JVM: serverWorkerThreads, useTLS`,
	}
	if diff := cmp.Diff(want, s.Notes); diff != "" {
		t.Error(diff)
	}
	if s.Listen != ":2" || s.Switches != event.DefaultSwitches() {
		t.Errorf("an ignored line had an effect: %+v", s)
	}
}

func TestBadValuesNameTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		"listenPort=65536":                   `f:4: listenPort must be a port from 0 to 65535, not "65536"`,
		"listenPort=":                        `f:4: listenPort must be a port from 0 to 65535, not ""`,
		"listenPort=9876 # default":          `not "9876 # default"; a value runs to the end of its line`,
		"bindAddress=127.0.0.1:9876":         `f:4: bindAddress must be an IP address or a host name, with no port`,
		"bindAddress=127.0.0":                `f:4: bindAddress must be`,
		"scanNotActiveBrokerInterval=5s":     `f:4: scanNotActiveBrokerInterval must be a number of milliseconds`,
		"serverChannelMaxIdleTimeSeconds=-1": `f:4: serverChannelMaxIdleTimeSeconds must be a number of seconds`,
		"supportActingMaster=yes":            `f:4: supportActingMaster must be true or false, not "yes"`,
		"enableControllerInNamesrv=TRUE":     `f:4: enableControllerInNamesrv=true is not offered: run Apache's stand-alone controller`,
		"clusterTest=true":                   `f:4: clusterTest=true is not offered`,
		"clusterTest=1":                      `f:4: clusterTest must be true or false`,
		"=9876":                              `f:4: want key=value, not "=9876"`,
		"listenPort=x\nenableTopicList=y":    "not \"x\"\nf:5: enableTopicList must be",
		"a\x00b":                             `f is not text`,
	} {
		_, err := load(t, "# comment\r\nproductEnvName=a\\\r\n  b\r\n"+line)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", line, err, want)
		}
	}
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	_, err := load(t, encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), clean))
	if err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte-order mark: save it as UTF-8") {
		t.Errorf("got %v", err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(clean)
	f.Add("a\\\n\\u12\n=\n\\")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseSettings("f", text); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
