//go:build !linux

package headroom

import "math"

func ceiling(int64) int64 { return math.MaxInt64 }
