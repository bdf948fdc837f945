package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/server/migrate"
)

func (f *serveFlags) config(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	if f.Logger, err = newLogger(cmd.ErrOrStderr(), f.logFormat, f.logLevel); err != nil {
		return usageError{err}
	}
	f.Peers.NoHeal = !f.peersHeal
	f.chooseNATS(cmd.Flags())
	if err := f.takeApacheTLS(cmd.Flags()); err != nil {
		return err
	}
	if err := f.completeClientTLS(); err != nil {
		return err
	}
	if f.file != "" {
		err = f.readFile(given)
	}
	return err
}

// completeClientTLS sets how the node connects to peers and to masters. It shows them its own certificate.
func (f *serveFlags) completeClientTLS() (err error) {
	for _, t := range []*clientTLS{&f.peersTLS, &f.probeTLS} {
		if *t != (clientTLS{}) {
			t.cert = f.TLS.CertFile
			t.key = f.TLS.KeyFile
		}
	}
	f.Peers.Client.TLS, err = f.peersTLS.config("--peers-tls-ca")
	if err != nil {
		return fmt.Errorf("TLS for peers: %w", err)
	}
	f.Failover.Client.TLS, err = f.probeTLS.config("--probe-tls-ca")
	if err != nil {
		return fmt.Errorf("TLS for probes: %w", err)
	}
	if f.probeTLS.on && f.probeTLS.ca == "" {
		// Brokers make up a certificate unless they are given one, and a probe carries nothing to hide.
		f.Failover.Client.TLS.InsecureSkipVerify = true
	}
	return nil
}

// chooseNATS settles among --nats-listen, --nats-url and --no-nats. Any of them overrides the defaults
// of the other two. If it was typed, it also overrides their variables.
func (f *serveFlags) chooseNATS(flags *pflag.FlagSet) {
	anyTyped := typed(flags, "nats-listen") || typed(flags, "nats-url") || typed(flags, "no-nats") && f.NATS.Off
	if !flags.Changed("nats-listen") || anyTyped && !typed(flags, "nats-listen") {
		f.NATS.Listen = ""
	}
	if anyTyped && !typed(flags, "nats-url") {
		f.NATS.URL = ""
	}
	if anyTyped && !typed(flags, "no-nats") {
		f.NATS.Off = false
	}
}

func (f *serveFlags) readFile(given func(flag string) bool) error {
	file, err := migrate.Load(f.file)
	if err != nil {
		return err
	}
	for _, note := range file.Notes {
		f.Logger.Warn(note)
	}
	f.Switches = &file.Switches
	f.LockedSwitches = file.Locked
	f.kvPath = file.KVPath
	if file.Listen != "" && !given("listen") {
		f.Listen = file.Listen
	}
	if file.ScanInterval != 0 && !given("scan-interval") {
		f.ScanInterval = file.ScanInterval
	}
	if file.IdleTimeout != 0 && !given("idle-timeout") {
		f.IdleTimeout = file.IdleTimeout
	}
	return nil
}

func newLogger(w io.Writer, format, levelName string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("--log-format is text or json, not %q", format)
}
