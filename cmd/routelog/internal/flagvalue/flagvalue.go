// Package flagvalue reads durations and sizes as operators type them.
package flagvalue

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

// Amount is a flag whose value must be above zero.
type Amount[T ~int | ~int64] struct {
	value  *T
	zero   T // what 0 stands for; 0: it is refused
	kind   string
	parse  func(string) (int64, error)
	format func(int64) string
}

// Duration is a flag that takes 90s, 1h30m or 2d.
func Duration(value *time.Duration, initial time.Duration) *Amount[time.Duration] {
	*value = initial
	return &Amount[time.Duration]{value: value, kind: "duration", parse: parseDuration, format: formatDuration}
}

// Size is a flag that takes 1048576, 64MiB or 4GB.
func Size[T int | int64](value *T, initial T) *Amount[T] {
	*value = initial
	return &Amount[T]{value: value, kind: "size", parse: parseSize, format: formatSize}
}

// ZeroIs makes the flag take 0, and store this for it.
func (a *Amount[T]) ZeroIs(zero T) *Amount[T] {
	a.zero = zero
	return a
}

// Set is part of pflag.Value.
func (a *Amount[T]) Set(text string) error {
	n, err := a.parse(strings.TrimSpace(text))
	switch {
	case err != nil:
		return err
	case int64(T(n)) != n:
		return errors.New("it is too large")
	case n > 0:
		*a.value = T(n)
	case n == 0 && a.zero != 0:
		*a.value = a.zero
	default:
		return errors.New("it must be above zero")
	}
	return nil
}

func (a *Amount[T]) String() string { return a.format(max(0, int64(*a.value))) }

// Type is part of pflag.Value.
func (a *Amount[T]) Type() string { return a.kind }

func parseDuration(text string) (int64, error) {
	unreadable := errors.New("want a duration such as 90s, 15m, 12h or 30d")
	var days time.Duration
	if count, rest, found := strings.Cut(text, "d"); found {
		hours, err := time.ParseDuration(count + "h")
		_, notNumber := strconv.ParseFloat(count, 64)
		if err != nil || notNumber != nil || hours < 0 || hours > math.MaxInt64/24 {
			return 0, unreadable
		}
		days = hours * 24
		if rest == "" {
			return int64(days), nil
		}
		text = rest
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || days+d < 0 {
		return 0, unreadable
	}
	return int64(days + d), nil
}

func formatDuration(n int64) string {
	switch d := time.Duration(n); {
	case d >= day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d >= 5*time.Minute && d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d%time.Second == 0:
		return fmt.Sprintf("%ds", d/time.Second)
	default:
		return d.String()
	}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	// The library drops commas, which would read 1,5GiB as 15GiB.
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("want a size such as 512KiB, 64MiB or 4GiB")
	}
	return int64(n), nil
}

func formatSize(n int64) string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(n)))
}
