package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

func newState() *cobra.Command {
	var src source
	var at history.Position
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Print the route tables, now or at a past moment",
		Long: `State prints RocketMQ's five tables, the static-topic mappings, the KV config, the switches, any
suspicions and drains, and a digest of them all.`,
		Example: `  routelog state
  routelog state --at '2026-12-25 03:12' --json
  routelog state --data-dir ./copy --at 1042`,
		Args: cobra.NoArgs,
	}
	atFlag(cmd, &at)
	return src.asks(cmd, func(ctx context.Context, h history.History, out *output.Printer, _ []string) error {
		state, err := history.WholeState(ctx, h, at)
		if err != nil {
			return err
		}
		return out.Answer(src.json, state, func() { printState(out, state) })
	})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func printState(out *output.Printer, s *history.State) {
	printMoment(out, s.Moment)
	out.Linef("digest %s", s.Digest)
	section := func(name string, header string, rows [][]string) {
		out.Blank()
		if len(rows) == 0 {
			out.Styledf(output.Bold, "%s: empty", name)
			return
		}
		out.Styledf(output.Bold, "%s", name)
		table := out.Table(strings.Fields(header)...).Indent()
		for _, row := range rows {
			table.Row(row...)
		}
		table.Flush()
	}

	var queues, groups, clusters, leases, filters, mappings, values, switches, suspicions, drains [][]string
	for _, topic := range sortedKeys(s.TopicQueueTable) {
		for _, q := range s.TopicQueueTable[topic] {
			notes := textIf(q.Wiped, "wiped ") + textIf(q.Withheld, "withheld ") +
				textIf(q.Ordered, "ordered ") + textIf(q.Unnamed, "unnamed")
			queues = append(queues, []string{
				topic, q.BrokerName, decimal(q.Read), decimal(q.Write), decimal(q.Perm), decimal(q.SysFlag), notes,
			})
		}
	}
	for _, name := range sortedKeys(s.BrokerAddrTable) {
		g := s.BrokerAddrTable[name]
		groups = append(groups, cells(name, g.Cluster, addresses(g.BrokerAddrs), g.EnableActingMaster, g.ZoneName))
	}
	for _, name := range sortedKeys(s.ClusterAddrTable) {
		clusters = append(clusters, cells(name, strings.Join(s.ClusterAddrTable[name], " ")))
	}
	for _, b := range s.BrokerLiveTable {
		notes := textIf(b.Recovered, "recovered ") + textIf(b.Lender != "", "borrowed from peer "+b.Lender)
		leases = append(leases,
			cells(b.Cluster, b.Addr, b.Name, b.ID, b.HAServerAddr, b.DataVersion.Counter, output.Time(b.LastSeen), notes))
	}
	for _, addr := range sortedKeys(s.FilterServerTable) {
		filters = append(filters, cells(addr, strings.Join(s.FilterServerTable[addr], " ")))
	}
	for _, topic := range sortedKeys(s.TopicQueueMappingInfoTable) {
		for _, m := range s.TopicQueueMappingInfoTable[topic] {
			mappings = append(mappings, cells(topic, m.BName, m.Epoch, fmt.Sprintf("%d of %d", len(m.Queues), m.TotalQueues)))
		}
	}
	for _, space := range sortedKeys(s.KVConfigTable) {
		for _, key := range sortedKeys(s.KVConfigTable[space]) {
			values = append(values, cells(space, key, s.KVConfigTable[space][key]))
		}
	}
	for _, p := range s.Switches.Pairs() {
		switches = append(switches, cells(p.Key, p.Value))
	}
	for _, suspicion := range s.Suspicions {
		b := suspicion.Broker
		suspicions = append(suspicions,
			cells(b.Name, b.Addr, output.Time(suspicion.Since), suspicion.Restraint, suspicion.Cause))
	}
	for _, drain := range s.Drains {
		drains = append(drains, cells(drain.Group, output.Time(drain.Since), drain.By, drain.Reason))
	}
	section("topicQueueTable", "TOPIC BROKER READ WRITE PERM SYSFLAG NOTES", queues)
	section("brokerAddrTable", "BROKER CLUSTER ADDRESSES ACTING-MASTER ZONE", groups)
	section("clusterAddrTable", "CLUSTER BROKERS", clusters)
	section("brokerLiveTable", "CLUSTER ADDRESS BROKER ID HA-ADDRESS DATA-VERSION LAST-SEEN NOTES", leases)
	section("filterServerTable", "ADDRESS FILTER-SERVERS", filters)
	section("topicQueueMappingInfoTable", "TOPIC BROKER EPOCH QUEUES", mappings)
	section("kvConfigTable", "NAMESPACE KEY VALUE", values)
	section("switches", "NAME VALUE", switches)
	if len(suspicions) > 0 {
		section("suspicions", "BROKER ADDRESS SINCE RESTRAINT CAUSE", suspicions)
	}
	if len(drains) > 0 {
		section("drains", "BROKER SINCE BY REASON", drains)
	}
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }

func cells(values ...any) []string {
	row := make([]string, len(values))
	for i, v := range values {
		row[i] = fmt.Sprint(v)
	}
	return row
}

func addresses(byID map[int64]string) string {
	var list []string
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		list = append(list, fmt.Sprintf("%d=%s", id, byID[id]))
	}
	return strings.Join(list, " ")
}
