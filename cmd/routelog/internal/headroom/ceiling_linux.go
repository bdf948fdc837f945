package headroom

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"syscall"
)

// ceiling returns how much memory the system lets Go's runtime have, or math.MaxInt64. The runtime has mapped so
// much until now.
func ceiling(mapped int64) int64 {
	most := int64(math.MaxInt64)
	var inGroup int64
	if scanFile("/sys/fs/cgroup/memory.max", &inGroup) { // a container's own limit; "max" is no number
		most = inGroup
	}

	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) != nil || limit.Cur > math.MaxInt64 {
		return most
	}
	// This limit also counts the program's own data, and the stacks of its threads.
	var ignored, dataPages int64
	if !scanFile("/proc/self/statm", &ignored, &ignored, &ignored, &ignored, &ignored, &dataPages) {
		return most
	}
	others := max(0, dataPages*int64(os.Getpagesize())-mapped)
	return min(most, int64(limit.Cur)-others)
}

// scanFile reads the numbers that a file begins with.
func scanFile(path string, numbers ...*int64) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	r := bufio.NewReader(f)
	for _, n := range numbers {
		if _, err := fmt.Fscan(r, n); err != nil {
			return false
		}
	}
	return true
}
