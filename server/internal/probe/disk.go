package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// This file reads a master's disk use, and works out whether it refuses sends. A broker does not say so to a request
// that stores nothing.

const (
	// A reading costs a 5.x broker up to 0.2 s of CPU. It starts with the first probe after this time.
	diskEvery     = time.Minute - 500*time.Millisecond
	fullDiskEvery = 4500 * time.Millisecond
	diskPatience  = 30 * time.Second
	// A broker that stores messages above its known limit may have a higher one, or may not have looked at its disk
	// yet. It counts as refusing once it has stored nothing for as long as it went on storing, but at most this.
	longestQuiet = 50 * time.Second
)

// Shares of a disk, as brokers have them by default or at the extreme.
const (
	defaultLimit  = 0.90 // above it a broker refuses sends. 5.x allows no higher one
	lowestLimit   = 0.35
	defaultResume = 0.85 // a broker that refuses sends may go on doing so down to this
	lowestResume  = 0.30
	// A disk is reported from this far below its limit.
	warningMargin = 0.10
)

var (
	statsRequest  = newProbe(28, "")
	configRequest = newProbe(26, "")
)

// diskReading is what a broker says about its store. The zero value has no figures, as from 4.x before its first
// message.
type diskReading struct {
	used, limit, resume float64
	offset              string // the end of its commit log
	refusal             *remoting.Frame
}

// readDisk returns an error only if the broker does not reply.
func readDisk(ctx context.Context, client *remoting.Client) (diskReading, error) {
	ctx, cancel := context.WithTimeout(ctx, diskPatience)
	defer cancel()
	reply, err := client.Call(ctx, statsRequest)
	if err != nil {
		return diskReading{}, err
	}
	if reply.Code != remoting.Success {
		return diskReading{refusal: reply}, nil
	}

	reading, hasSettings := parseStats(reply.Body)
	if !hasSettings || reading.used < lowestLimit-warningMargin {
		return reading, nil
	}
	reply, err = client.Call(ctx, configRequest)
	if err != nil {
		return diskReading{}, err
	}
	if reply.Code == remoting.SystemError {
		return diskReading{refusal: reply}, nil
	}
	reading.parseLimits(string(reply.Body))
	return reading, nil
}

// parseStats also reports whether the broker has its limits among its settings. 4.x has them only as JVM properties.
func parseStats(body []byte) (reading diskReading, hasSettings bool) {
	var stats struct{ Table map[string]string }
	_ = json.Unmarshal(body, &stats) // what cannot be read has no figures
	reading = diskReading{limit: defaultLimit, resume: defaultResume, offset: stats.Table["commitLogMaxOffset"]}
	for _, key := range []string{"commitLogDiskRatio", "consumeQueueDiskRatio"} {
		if used, err := strconv.ParseFloat(stats.Table[key], 64); err == nil && used > reading.used {
			reading.used = min(used, 1)
		}
	}
	return reading, !strings.HasPrefix(stats.Table["brokerVersionDesc"], "V4_")
}

// parseLimits reads a broker's settings, and bounds them as the broker does.
func (r *diskReading) parseLimits(settings string) {
	for line := range strings.Lines(settings) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		percent, err := strconv.Atoi(value)
		switch {
		case err != nil:
		case key == "diskSpaceWarningLevelRatio":
			r.limit = min(max(float64(percent)/100, lowestLimit), defaultLimit)
		case key == "diskSpaceCleanForciblyRatio":
			r.resume = min(max(float64(percent)/100, lowestResume), defaultResume)
		}
	}
}

// disk is what the rules know of a master's disk.
type disk struct {
	diskReading
	askedAt, readAt, due time.Duration
	fillingSince         time.Duration // the first of the readings in a row for which filling holds

	over       bool // its limit
	overSince  time.Duration
	lastStored time.Duration // the last reading that showed a new message, or overSince
	refuses    bool
}

// startReading reports whether it is time for a reading.
func (d *disk) startReading(now time.Duration) bool {
	if now < d.due {
		return false
	}
	d.askedAt = now
	d.due = now + diskEvery
	return true
}

func (d *disk) take(r diskReading, now time.Duration) {
	if !d.filling() {
		d.fillingSince = now
	}
	stored := d.offset != "" && r.offset != d.offset
	if !d.over {
		d.overSince = now
	}
	if !d.over || stored {
		d.lastStored = now
	}
	d.diskReading = r
	d.readAt = now

	d.over = r.used > r.limit || d.refuses && !stored && r.used > r.resume
	d.refuses = d.over && now-d.lastStored >= min(d.lastStored-d.overSince, longestQuiet)
	if d.over {
		d.due = d.askedAt + fullDiskEvery
	}
	if r.refusal != nil && r.refusal.Code == remoting.SystemError {
		d.due = math.MaxInt64 // the broker has logged an error
	}
}

func (d *disk) filling() bool { return d.used > 0 && percent(d.used) >= percent(d.limit-warningMargin) }

func (d *disk) cause() string {
	return fmt.Sprintf("its disk is %d%% full, its limit is %d%%, and it stores no message",
		percent(d.used), percent(d.limit))
}

func percent(share float64) int { return int(math.Round(100 * share)) }
