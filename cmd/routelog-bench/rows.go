package main

import (
	"fmt"
	"slices"
	"strings"
)

// row is one line of the table. It has either a factor or a limit.
type row struct {
	Name   string  `json:"name"`
	Work   string  `json:"work"`
	Unit   string  `json:"unit"`
	More   bool    `json:"moreIsBetter"`
	Factor float64 `json:"targetFactor,omitempty"` // how many times better than Apache routelog should be
	Limit  float64 `json:"targetLimit,omitempty"`  // for work that only routelog does
}

var (
	rowLookups   = &row{"lookups", "Lookups, one at a time", "per CPU-s", true, 3, 0}
	rowPipelined = &row{"pipelined", "Lookups, 16 a write", "per CPU-s", true, 8, 0}
	rowUnchanged = &row{"unchanged", "CPU for an unchanged registration", "ms", false, 3, 0}
	rowNewTopic  = &row{"new-topic", "CPU for a registration with a new topic", "ms", false, 2, 0}
	rowLatency   = &row{"p99", "p99 of lookups during registrations", "ms", false, 2, 0}
	rowStart     = &row{"start", "Start to first answer", "ms", false, 20, 0}
	rowIdle      = &row{"idle-memory", "Resident memory, idle", "MiB", false, 4, 0}
	rowFull      = &row{"full-memory", "Resident memory, a million entries", "MiB", false, 3, 0}
	rowRecovery  = &row{"recovery", "kill -9 to whole routes", "ms", false, 10, 0}

	rowHeartbeats        = &row{"heartbeats", "Durable heartbeats", "per s", true, 0, 30_000}
	rowHeartbeatBytes    = &row{"heartbeat-bytes", "Log for a heartbeat", "bytes", false, 0, 200}
	rowRegistrationBytes = &row{"registration-bytes", "Log for an unchanged registration", "bytes", false, 0, 200}

	servingRows = rows{rowLookups, rowPipelined, rowUnchanged, rowNewTopic, rowLatency}
	processRows = rows{rowStart, rowIdle, rowFull, rowRecovery}
	logRows     = rows{rowHeartbeats, rowHeartbeatBytes, rowRegistrationBytes}
	allRows     = slices.Concat(servingRows, processRows, logRows)
)

type rows []*row

func (rs rows) names() []string {
	names := make([]string, len(rs))
	for i, r := range rs {
		names[i] = r.Name
	}
	return names
}

// pick returns the named rows, in the table's order.
func (rs rows) pick(names []string) (rows, error) {
	for _, name := range names {
		if !slices.Contains(rs.names(), name) {
			return nil, fmt.Errorf("no row %q; there are %s", name, strings.Join(rs.names(), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(rs), func(r *row) bool { return !slices.Contains(names, r.Name) }), nil
}

func (rs rows) hasAny(of ...*row) bool {
	return slices.ContainsFunc(of, func(r *row) bool { return slices.Contains(rs, r) })
}

// figures is what one run measured.
type figures map[*row]float64
