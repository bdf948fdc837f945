//go:build !unix

package openfiles

import "math"

func limit() uint64 { return math.MaxUint64 }
