package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // TZ and a position's zone must work in an image that has no zone files
)

// checkZone reports a TZ that Go does not know. Go itself then uses UTC, and says nothing.
func checkZone() error {
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	var err error
	if filepath.IsAbs(name) {
		_, err = os.Stat(name)
	} else {
		_, err = time.LoadLocation(name)
	}
	if err != nil {
		return fmt.Errorf("TZ=%q is not a known time zone, so local times are in %s; give a name such as Asia/Shanghai",
			name, time.Now().Format("MST"))
	}
	return nil
}
