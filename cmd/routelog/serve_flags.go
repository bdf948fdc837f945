package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/flagvalue"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/migrate"
)

// serveFlags is a server.Config as it is typed.
type serveFlags struct {
	server.Config
	file, pprof         string
	logFormat, logLevel string
	peersTLS            compareTLS
}

func (f *serveFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Listen, "listen", server.DefaultListen, "the `ADDR` for brokers and clients")
	flags.StringVar(&f.DataDir, "data-dir", server.DefaultDataDir, "the `DIR` that holds the log and snapshots")
	flags.StringVarP(&f.file, "config", "c", "", "read Apache's namesrv.properties from this `FILE`")
	flags.StringVar(&f.Node, "node", "", "this node's `NAME` (default the one in the data directory, else the host's)")
	flags.StringVar(&f.HTTP, "http", "127.0.0.1:9880", "the `ADDR` for history, the console, metrics and health; empty for none")
	flags.StringVar(&f.Token, "token", "", "the bearer `TOKEN` for history, needed beyond loopback; ROUTELOG_TOKEN keeps it out of ps")
	flags.StringVar(&f.MetricsListen, "metrics-listen", "", "also serve metrics and health, without history, on this `ADDR`")
	f.addRouting(flags)
	f.addFleet(flags)
	f.addGuards(flags)
	flags.StringVar(&f.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "the lowest `LEVEL` to log: debug, info, warn or error")
	flags.StringVar(&f.pprof, "pprof-listen", "", "serve Go's profiles at /debug/pprof on this loopback `ADDR`")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("data-dir"), cmd.MarkFlagDirname("archive-dir")))
}

func (f *serveFlags) addRouting(flags *pflag.FlagSet) {
	flags.Var(flagvalue.Duration(&f.BrokerTimeout, server.DefaultBrokerTimeout), "broker-timeout", "remove a broker after this much silence, unless it asks otherwise")
	flags.Var(flagvalue.Duration(&f.ScanInterval, server.DefaultScanInterval), "scan-interval", "look for silent brokers at least this often")
	flags.Var(flagvalue.Duration(&f.RecoveryMaxAge, server.DefaultRecoveryMaxAge).ZeroIs(server.NoLimit), "recovery-max-age", "at start, drop a broker last heard longer ago than this; 0 for no limit")
	flags.Var(flagvalue.Duration(&f.SweepAfter, server.DefaultSweepAfter), "sweep-after", "how long a broker on a new connection has to confirm its topics")
	flags.BoolVar(&f.StickyWipe, "sticky-wipe", false, "keep a wiped write permission until it is added back")
	flags.Var(flagvalue.Duration(&f.RetainAge, server.DefaultRetainAge).ZeroIs(server.NoLimit), "retain-age", "trim history older than this; 0 for no limit")
	flags.Var(flagvalue.Size(&f.RetainSize, server.DefaultRetainSize).ZeroIs(server.NoLimit), "retain-size", "trim history beyond this size; 0 for no limit")
	flags.StringVar(&f.ArchiveDir, "archive-dir", "", "move trimmed history to this `DIR` instead of deleting it")
}

func (f *serveFlags) addFleet(flags *pflag.FlagSet) {
	flags.StringVar(&f.NATS.Listen, "nats-listen", server.DefaultNATSListen, "the embedded NATS server's `ADDR`")
	flags.StringVar(&f.NATS.URL, "nats-url", "", "publish to outside NATS servers at these `URLS` instead")
	flags.BoolVar(&f.NATS.Off, "no-nats", false, "publish nothing")
	flags.BoolVar(&f.NATS.PublishEvents, "publish-events", false, "publish every event, not only route changes")
	flags.Var(flagvalue.Size(&f.NATS.StreamSize, server.DefaultStreamSize), "nats-stream-size", "the size of this node's stream")
	flags.IntVar(&f.NATS.Replicas, "nats-replicas", 1, "copies of the stream in an outside cluster")
	natsCredentialFlags(flags, &f.NATS.Credentials)

	flags.Var(flagvalue.List(&f.Peers.Addrs), "peers", "start from these NameServers' routes when empty, and keep comparing with them")
	flags.Var(flagvalue.Duration(&f.Peers.Period, server.DefaultPeerPeriod), "peers-period", "report a difference with a peer that lasts this long")
	flags.BoolVar(&f.peersTLS.on, "peers-tls", false, "read peers over TLS, showing them --tls-cert")
	flags.StringVar(&f.peersTLS.ca, "peers-tls-ca", "", "the same, and trust the authorities in this PEM `FILE`")
	flags.StringVar(&f.Peers.Client.AccessKey, "peers-access-key", "", "sign requests to peers with this access `KEY`")
	flags.StringVar(&f.Peers.Client.Secret, "peers-secret-key", "", "its `SECRET`; ROUTELOG_PEERS_SECRET_KEY keeps it out of ps")
}

func (f *serveFlags) addGuards(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Access.Clients, "allow-clients", nil, "the `LIST` that may look up routes (default everybody)")
	flags.StringArrayVar(&f.Access.Brokers, "allow-brokers", nil, "the `LIST` that may register brokers (default everybody)")
	flags.StringArrayVar(&f.Access.Admin, "allow-admin", nil, "the `LIST` that may make admin requests (default everybody)")
	flags.StringVar(&f.Access.KeysFile, "access-keys", "", "the `FILE` that holds the access keys' secrets")
	flags.StringVar(&f.TLS.Mode, "tls-mode", "permissive", "the `MODE` of TLS on --listen: off, permissive or enforcing")
	flags.StringVar(&f.TLS.CertFile, "tls-cert", "", "the certificate's PEM `FILE`, read again when it changes (default self-signed)")
	flags.StringVar(&f.TLS.KeyFile, "tls-key", "", "its key's PEM `FILE`")
	flags.StringVar(&f.TLS.ClientCAFile, "tls-client-ca", "", "verify client certificates against this PEM `FILE`")
	flags.StringVar(&f.TLS.ClientAuth, "tls-client-auth", "", "the `MODE` of client certificates: none, optional or require (default optional with a CA)")
	flags.StringArrayVar(&f.TrustedProxies, "trusted-proxies", nil, "believe PROXY headers from these `NETWORKS`")
	flags.Var(flagvalue.Size(&f.MaxFrame, server.DefaultMaxFrame), "max-frame", "the largest request, also once inflated")
	flags.IntVar(&f.MaxConnections, "max-connections", server.DefaultMaxConnections, "the most connections at once")
	flags.Var(flagvalue.Duration(&f.IdleTimeout, server.DefaultIdleTimeout).ZeroIs(server.NoLimit), "idle-timeout", "close a connection that is silent for this long; 0 for never")
	flags.Var(flagvalue.Duration(&f.FrameTimeout, server.DefaultFrameTimeout), "frame-timeout", "the time to finish a frame, or to take a reply")
}

func (f *serveFlags) config(cmd *cobra.Command) (_ server.Config, err error) {
	given := cmd.Flags().Changed
	if f.Logger, err = newLogger(cmd.ErrOrStderr(), f.logFormat, f.logLevel); err != nil {
		return f.Config, usageError{err}
	}
	if (f.Peers.Client.AccessKey == "") != (f.Peers.Client.Secret == "") {
		return f.Config, usageError{errors.New("--peers-access-key and ROUTELOG_PEERS_SECRET_KEY go together")}
	}
	f.chooseNATS(cmd.Flags())
	if f.peersTLS != (compareTLS{}) {
		f.peersTLS.cert, f.peersTLS.key = f.TLS.CertFile, f.TLS.KeyFile
		if f.Peers.Client.TLS, err = f.peersTLS.config(); err != nil {
			return f.Config, fmt.Errorf("TLS for peers: %w", err)
		}
	}
	if f.file != "" {
		err = f.readFile(given)
	}
	return f.Config, err
}

// chooseNATS lets one of the three ways to publish beat the others' defaults, and if it was typed,
// their variables too.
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
	f.Switches, f.LockedSwitches = &file.Switches, file.Locked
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
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("--log-format is text or json, not %q", format)
}
