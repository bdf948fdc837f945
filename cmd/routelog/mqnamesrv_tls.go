package main

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/routelog/routelog/server/migrate"
)

// takeApacheTLS completes the --tls flags from the settings of Apache's JVM. It does so under any name: a deployment
// that swaps only the image may give no command, and the image then runs plain `routelog serve`.
func (f *serveFlags) takeApacheTLS(flags *pflag.FlagSet) error {
	own := f.TLS
	if !flags.Changed("tls-mode") {
		own.Mode = ""
	}
	defaultFile := ""
	if isMqnamesrv() {
		defaultFile = migrate.DefaultTLSFile
	}
	completed, notes, err := migrate.CompleteTLS(own, os.Getenv, defaultFile)
	if err != nil {
		return usageError{err}
	}
	for _, note := range notes {
		f.Logger.Warn(note)
	}
	f.TLS = completed
	return nil
}
