// Package migrate reads and writes the files of Apache's NameServer: namesrv.properties,
// kvConfig.json and its TLS settings. It never changes a file that it reads.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/usertext"
)

// Settings is what a namesrv.properties asks for.
type Settings struct {
	// Listen is bindAddress and listenPort as host:port, with Apache's default for the one that is
	// missing. It is empty if the file has neither.
	Listen string
	// ScanInterval is scanNotActiveBrokerInterval, or 0 if the file does not set it.
	ScanInterval time.Duration
	// IdleTimeout is serverChannelMaxIdleTimeSeconds: 0 if the file does not set it, and negative if
	// idle connections are never closed.
	IdleTimeout time.Duration
	// Switches are Apache's defaults, with the file's values in their place.
	Switches event.Switches
	// Locked lists the switches that configBlackList forbids mqadmin to change.
	Locked []string
	// KVPath is kvConfigPath as it is written, or empty.
	KVPath string
	// Notes are lines for the operator about what the file holds and routelog does not use.
	Notes []string

	host, port string
	named      []string // the switches that the file sets
	mistakes   []string // the Notes about misspelt and repeated keys
}

// Load reads a namesrv.properties. Its error names the file and line of every bad value.
func Load(path string) (*Settings, error) {
	text, err := usertext.ReadText(path)
	if err != nil {
		return nil, err
	}
	return parseSettings(path, text)
}

func parseSettings(path, text string) (*Settings, error) {
	s := &Settings{Switches: event.DefaultSwitches()}
	props, err := parseProperties(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	last := map[string]property{}
	for _, p := range props {
		last[p.key] = p
	}
	s.KVPath = last["kvConfigPath"].value
	var errs []error
	var ignored []string
	for _, p := range props {
		at := fmt.Sprintf("%s:%d: ", path, p.line)
		winner := last[p.key]
		switch {
		case winner != p:
			if winner.value != p.value {
				s.mistakes = append(s.mistakes, at+fmt.Sprintf("%q is set again on line %d, which wins", p.key, winner.line))
			}
		case slices.Contains(honouredKeys(), p.key):
			if err := s.set(p.key, p.value); err != nil {
				errs = append(errs, fmt.Errorf("%s%w%s", at, err, commentHint(p.value)))
			}
		case advice(p) != "":
			s.Notes = append(s.Notes, at+advice(p))
		case slices.Contains(tuningKeys, p.key):
			ignored = append(ignored, p.key)
		default:
			s.mistakes = append(s.mistakes, at+unknownKey(p.key))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	s.Notes = slices.Concat(s.mistakes, s.Notes)
	if len(ignored) > 0 {
		s.Notes = append(s.Notes,
			fmt.Sprintf("%s: ignoring keys that only tune Apache's JVM: %s", path, strings.Join(ignored, ", ")))
	}
	if s.host != "" || s.port != "" {
		s.Listen = net.JoinHostPort(s.host, cmp.Or(s.port, "9876"))
	}
	return s, nil
}

var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

// set takes one of honouredKeys.
func (s *Settings) set(key, value string) error {
	switch key {
	case "listenPort":
		n, err := integer(key, value, "a port", 0, 65535)
		s.port = strconv.Itoa(n)
		return err
	case "bindAddress":
		s.host = strings.TrimSuffix(strings.TrimPrefix(value, "["), "]")
		if _, err := netip.ParseAddr(s.host); err != nil && !hostName.MatchString(s.host) {
			return fmt.Errorf("bindAddress must be an IP address or a host name, with no port, not %q", value)
		}
	case "scanNotActiveBrokerInterval":
		n, err := integer(key, value, "a number of milliseconds", 1, 1<<31-1)
		s.ScanInterval = time.Duration(n) * time.Millisecond
		return err
	case "serverChannelMaxIdleTimeSeconds":
		n, err := integer(key, value, "a number of seconds", 0, 1<<31-1)
		s.IdleTimeout = cmp.Or(time.Duration(n)*time.Second, -1)
		return err
	case "configBlackList":
		for _, name := range usertext.Split(value) {
			if slices.Contains(switchKeys(), name) {
				s.Locked = append(s.Locked, name)
			}
		}
	case "enableControllerInNamesrv":
		return mustBeOff(key, value,
			"run Apache's stand-alone controller (mqcontroller) and name it in each broker's controllerAddr")
	case "clusterTest":
		return mustBeOff(key, value, "routelog never asks another environment for a route; that mode, "+
			"like the stand-alone controller, needs Apache's programs")
	default:
		s.named = append(s.named, key)
		return s.Switches.Set(key, value)
	}
	return nil
}

func integer(key, value, what string, least, most int) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s must be %s from %d to %d, not %q", key, what, least, most, value)
	}
	return n, nil
}

func mustBeOff(key, value, instead string) error {
	switch strings.ToLower(value) {
	case "false":
		return nil
	case "true":
		return fmt.Errorf("%s=true is not offered: %s", key, instead)
	}
	return fmt.Errorf("%s must be true or false, not %q", key, value)
}

// commentHint explains the commonest bad value. Apache's NameServer silently reads such a line as
// false, or skips it, so taking the part before the comment could change what a node does.
func commentHint(value string) string {
	if strings.ContainsAny(value, "#;") || strings.Contains(value, "//") {
		return "; a value runs to the end of its line, so give a comment a line of its own"
	}
	return ""
}
