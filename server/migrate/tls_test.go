package migrate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/migrate"
)

const mutualTLS = `tls.test.mode.enable=false
tls.server.certPath=c.pem
tls.server.keyPath=k.pem
tls.server.keyPassword=hunter2
tls.server.need.client.auth=require
tls.server.authClient=true
tls.server.trustCertPath=ca.pem
tls.client.authServer=true
`

func TestApacheTLSSettings(t *testing.T) {
	const enforcing = "-Dtls.server.mode=enforcing"
	mutual := migrate.TLS{CertFile: "c.pem", KeyFile: "k.pem", ClientCAFile: "ca.pem", ClientAuth: "require"}
	for name, c := range map[string]struct {
		opt, ext    string // FILE stands for the file's path
		file        string
		isDefault   bool // the file is where Apache looks by default
		own, want   migrate.TLS
		note, fault string
	}{
		"only a heap":       {opt: "-Xmx1g -Dfoo=tls.server.mode"},
		"in JAVA_OPT":       {opt: "-Xmx1g\n" + enforcing, want: migrate.TLS{Mode: "enforcing"}, note: "in JAVA_OPT as --tls-mode"},
		"quoted":            {ext: `"-Xmx1g ` + enforcing + "\"\r", want: migrate.TLS{Mode: "enforcing"}},
		"the later wins":    {opt: "-Dtls.server.mode=disabled", ext: enforcing, want: migrate.TLS{Mode: "enforcing"}},
		"an argument file":  {opt: "@FILE", file: "# TLS\n" + enforcing, want: migrate.TLS{Mode: "enforcing"}},
		"disabled":          {opt: "-Dtls.server.mode=disabled -Dtls.config.file=gone", want: migrate.TLS{Mode: "off"}},
		"the named file":    {opt: "-Dtls.server.certPath=old.pem -Dtls.config.file=FILE", file: mutualTLS, want: mutual},
		"the default file":  {file: mutualTLS, isDefault: true, want: mutual},
		"only TLS 1.3":      {opt: "-Dtls.protocols=TLSv1.3 -Dtls.ciphers=X", want: migrate.TLS{MinVersion: "1.3"}},
		"both versions":     {opt: "-Dtls.protocols=TLSv1.2,TLSv1.3"},
		"an unknown key":    {opt: "-Dtls.server.keypassword=hunter2", note: `unknown key "tls.server.keypassword"`},
		"nothing to verify": {opt: "-Dtls.server.need.client.auth=optional"},
		"a flag wins": {
			opt:  enforcing,
			own:  migrate.TLS{Mode: "permissive"},
			want: migrate.TLS{Mode: "permissive"},
			note: "--tls-mode permissive overrides",
		},
		"a flag settles a doubt": {
			opt:  "-Dtls.server.need.client.auth=require",
			own:  migrate.TLS{ClientAuth: "none"},
			want: migrate.TLS{ClientAuth: "none"},
		},

		"a misspelt mode":    {opt: "-Dtls.server.mode=enforce", fault: "give --tls-mode"},
		"a mode in the file": {file: "tls.server.mode=enforcing", isDefault: true, fault: "give --tls-mode enforcing"},
		"a missing file":     {opt: "-Dtls.config.file=FILE.gone", fault: "cannot read Apache's TLS settings"},
		"missing arguments":  {opt: "@FILE.gone", fault: "may hold TLS settings"},
		"a bad line":         {file: `tls.server.keyPassword=hunter2\u`, isDefault: true, fault: ":1: want key=value"},
		"no certificate":     {opt: "-Dtls.test.mode.enable=false", fault: "give --tls-cert"},
		"test mode":          {file: mutualTLS + "tls.test.mode.enable=true", isDefault: true, fault: "verified no certificate"},
		"any certificate":    {file: mutualTLS + "tls.server.authClient=false", isDefault: true, fault: "verified no certificate"},
		"no authorities":     {file: mutualTLS + "tls.server.trustCertPath=", isDefault: true, fault: "give --tls-client-ca"},
		"a misspelt need":    {opt: "-Dtls.server.need.client.auth=required", fault: "give --tls-client-auth"},
		"chosen ciphers":     {opt: "-Dtls.ciphers=X", fault: "give --tls-min-version"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.WriteFile("settings", []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
			env := map[string]string{"JAVA_OPT": c.opt, "JAVA_OPT_EXT": c.ext}
			getenv := func(name string) string { return strings.ReplaceAll(env[name], "FILE", "settings") }
			defaultFile := filepath.Join("no", "such.properties")
			if c.isDefault {
				defaultFile = "settings"
			}

			got, notes, err := migrate.CompleteTLS(c.own, getenv, defaultFile)
			said := fmt.Sprint(notes, err)
			if (err != nil) != (c.fault != "") || err == nil && got != c.want {
				t.Errorf("got %+v and %v, want %+v", got, err, c.want)
			}
			if !strings.Contains(said, c.note+c.fault) || strings.Contains(said, "hunter2") {
				t.Errorf("it said %s, want %q", said, c.note+c.fault)
			}
		})
	}
}
