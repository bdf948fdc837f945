package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/fleet"
)

func newCompare() *cobra.Command {
	var (
		options fleet.Options
		secure  compareTLS
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "compare ADDR ADDR...",
		Short: "Show where NameServers disagree, Apache's included",
		Long: `Compare reads NameServers as a client would, and groups their differences by cause. It reads
them again before it reports one, so a change in flight is left out.

Exit status is 1 if they differ, or if one could not be read.`,
		Example: `  routelog compare ns1:9876 ns2:9876 ns3:9876
  routelog compare "$NAMESRV_ADDR" --topic orders --json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, addrs []string) (err error) {
			if options.Timeout <= 0 || options.Recheck <= 0 {
				return usageError{errors.New("--timeout and --recheck must be above zero")}
			}
			if (options.Client.AccessKey == "") != (options.Client.Secret == "") {
				return usageError{errors.New("--access-key and ROUTELOG_SECRET_KEY go together")}
			}
			if options.Client.TLS, err = secure.config(); err != nil {
				return err
			}
			report, err := fleet.Compare(cmd.Context(), addrs, options)
			if errors.Is(err, fleet.ErrAddresses) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			p := output.New(cmd.OutOrStdout())
			if asJSON {
				err = p.JSON(report)
			} else {
				err = printComparison(p, report, len(options.Topics) == 0)
			}
			if err == nil && !report.Agree() {
				return errReported
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Topics, "topic", nil, "compare the brokers and only these `topics`")
	flags.DurationVar(&options.Timeout, "timeout", fleet.DefaultTimeout, "give up on a node that takes longer over one request")
	flags.DurationVar(&options.Recheck, "recheck", fleet.DefaultRecheck, "wait this long before reading the nodes again")
	flags.BoolVar(&secure.on, "tls", false, "use TLS; the other --tls flags imply it")
	flags.StringVar(&secure.ca, "tls-ca", "", "trust the certificates in this `file`, not the system's")
	flags.StringVar(&secure.cert, "tls-cert", "", "show this client certificate `file`")
	flags.StringVar(&secure.key, "tls-key", "", "the client certificate's key `file`")
	flags.StringVar(&options.Client.AccessKey, "access-key", "", "sign requests with this RocketMQ access `key`")
	flags.StringVar(&options.Client.Secret, "secret-key", "", "its `secret`; use the variable, which other users cannot see")
	flags.BoolVar(&asJSON, "json", false, "print JSON, with every topic affected")
	return cmd
}

type compareTLS struct {
	on            bool
	ca, cert, key string
}

func (t compareTLS) config() (*tls.Config, error) {
	if t == (compareTLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.ca != "" {
		pem, err := os.ReadFile(t.ca)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", t.ca)
		}
	}
	if t.cert != "" || t.key != "" {
		pair, err := tls.LoadX509KeyPair(t.cert, t.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func printComparison(p *output.Printer, report *fleet.Report, allTopics bool) error {
	table, read := p.Table("NODE", "GROUPS", "BROKERS", "TOPICS"), 0
	for _, n := range report.Nodes {
		if n.Error != "" {
			table.Styled(output.Red, n.Addr, "-", "-", "-")
			continue
		}
		read++
		table.Row(n.Addr, humanize.Comma(int64(n.Groups)), humanize.Comma(int64(n.Brokers)), humanize.Comma(int64(n.Topics)))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	p.Blank()
	for _, n := range report.Nodes {
		if n.Error != "" {
			p.Styledf(output.Red, "%s could not be read: %s", n.Addr, n.Error)
		} else if n.Unlisted && allTopics {
			p.Styledf(output.Yellow, "%s does not list its topics: one that no other node lists is compared only with --topic.", n.Addr)
		}
	}
	for _, d := range report.Differences {
		p.Styledf(output.Bold, "%s", d.Summary)
		if few := 5; len(d.Topics) > few {
			p.Linef("  Topics: %s, ... (--json has all)", strings.Join(d.Topics[:few], ", "))
		} else if len(d.Topics) > 0 {
			p.Linef("  Topics: %s", strings.Join(d.Topics, ", "))
		}
		for _, sentence := range strings.SplitAfter(d.Effect, ". ") {
			p.Linef("  %s", strings.TrimSpace(sentence))
		}
		p.Blank()
	}
	if report.InFlight > 0 {
		p.Linef("Left out: %s that a recheck did not confirm.", english.Plural(report.InFlight, "difference", ""))
	}
	switch {
	case read < 2:
		p.Styledf(output.Red, "Nothing was compared: that takes two nodes.")
	case len(report.Differences) == 0:
		p.Styledf(output.Green, "No difference among %d nodes.", read)
	default:
		p.Styledf(output.Red, "%s among %d nodes.", english.Plural(len(report.Differences), "difference", ""), read)
	}
	return p.Err()
}
