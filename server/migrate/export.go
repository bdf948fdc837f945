package migrate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/snapshots"
)

// Export writes the KV config and the switches of tables into dir, creating it, so that Apache's
// NameServer serves them when started with "-c dir/namesrv.properties". It overwrites no file, and
// leaves none behind if it fails. When it returns, the files would survive a power cut.
func Export(tables *event.Tables, dir string) (*Summary, error) {
	kvPath := filepath.Join(dir, kvFile)
	settingsPath := filepath.Join(dir, settingsFile)
	absolute, err := filepath.Abs(kvPath)
	if err != nil {
		return nil, err
	}
	kv, err := encodeKV(tables.Namespaces)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Files: []string{kvPath, settingsPath}, Switches: tables.Switches.Pairs()}
	summary.count(tables.Namespaces)
	settings := fmt.Appendf(nil, "# Written by 'routelog export'. If you move %s, change kvConfigPath.\nkvConfigPath=%s\n",
		kvFile, escapeValue(filepath.ToSlash(absolute)))
	for _, pair := range summary.Switches {
		settings = fmt.Appendf(settings, "%s=%s\n", pair.Key, pair.Value)
	}

	for _, path := range summary.Files {
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s exists; export into a new directory", path)
		}
	}
	if err := snapshots.MakeDir(dir); err != nil {
		return nil, err
	}
	if err := snapshots.WriteFile(kvPath, kv); err != nil {
		return nil, err
	}
	if err := snapshots.WriteFile(settingsPath, settings); err != nil {
		return nil, errors.Join(err, os.Remove(kvPath))
	}
	return summary, nil
}

// escapeValue keeps a value to ASCII, because Java reads a properties file as Latin-1.
func escapeValue(s string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04X`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return b.String()
}
