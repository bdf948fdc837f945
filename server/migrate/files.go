package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
)

// The files that Import looks for in a directory. Export writes the first two.
const (
	kvFile       = "kvConfig.json"
	settingsFile = "namesrv.properties"
	confFile     = "namesrv.conf"
)

// apacheFiles is what an import has read.
type apacheFiles struct {
	namespaces []event.Namespace
	summary    Summary
}

// readFiles reads a directory of Apache's files, a settings file, or a KV file.
func readFiles(path string) (*apacheFiles, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &apacheFiles{summary: Summary{Switches: []event.Pair{}}}
	switch {
	case info.IsDir():
		err = f.readDir(path)
	case strings.Contains(strings.ToLower(info.Name()), ".json"): // also kvConfig.json.bak
		err = f.readKV(path)
	default:
		err = f.readSettingsAndKV(path, "")
	}
	return f, err
}

func (f *apacheFiles) readDir(dir string) error {
	var err error
	kvPath := firstPresent(dir, kvFile)
	settingsPath := firstPresent(dir, settingsFile, confFile)
	switch {
	case settingsPath != "":
		err = f.readSettingsAndKV(settingsPath, kvPath)
	case kvPath != "":
		err = f.readKV(kvPath)
	default:
		err = fmt.Errorf("%s has no %s, %s or %s; to import a file with another name, give the file's path",
			dir, kvFile, settingsFile, confFile)
	}
	if err != nil {
		return err
	}
	return f.noteUnread(dir)
}

// firstPresent returns the path of the first of these files that dir has, or "".
func firstPresent(dir string, names ...string) string {
	for _, name := range names {
		if path := filepath.Join(dir, name); present(path) {
			return path
		}
	}
	return ""
}

// present also holds for a file that cannot be looked at, so that reading it reports the cause.
func present(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

var likeApacheFile = regexp.MustCompile(`(?i)(namesrv|nameserver|kvconfig).*\.(properties|conf|json)(\.txt)?$`)

// noteUnread names each file in dir that an operator may expect to have been imported.
func (f *apacheFiles) noteUnread(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		wasRead := slices.ContainsFunc(f.summary.Files, func(read string) bool { return sameFile(read, path) })
		if likeApacheFile.MatchString(entry.Name()) && !wasRead {
			f.notef("%s was not read; to import it, give its path instead of the directory's", path)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// readSettingsAndKV reads a settings file, and the KV file that goes with it: the one that its
// kvConfigPath names, or the one beside it, which is "" if there is none.
func (f *apacheFiles) readSettingsAndKV(path, beside string) error {
	settings, err := Load(path)
	if err != nil {
		return err
	}
	named := settings.KVPath
	if named != "" && !filepath.IsAbs(named) {
		named = filepath.Join(filepath.Dir(path), named)
	}
	switch {
	case named != "" && present(named):
		err = f.readNamedKV(path, named, beside)
	case beside != "":
		err = f.readKV(beside) // the directory was copied from another machine
	case named != "":
		f.notef("no KV config was imported: %s has kvConfigPath=%s, and there is no file %s", path, settings.KVPath, named)
	default:
		f.notef("no KV config was imported: %s has no kvConfigPath, so Apache's NameServer keeps it in ~/namesrv/%s",
			path, kvFile)
	}
	f.takeSwitches(path, settings)
	return err
}

// readNamedKV does not choose between two KV files that differ. The one beside the settings may be
// stale, or may be a copy from another machine, and the one that they name is then this machine's.
func (f *apacheFiles) readNamedKV(settingsPath, named, beside string) error {
	if beside == "" {
		return f.readKV(named)
	}
	if err := f.readKV(beside); err != nil {
		return err
	}
	other, err := loadKV(named)
	if err != nil {
		return fmt.Errorf("kvConfigPath in %s: %w", settingsPath, err)
	}
	equal := func(a, b event.Namespace) bool { return a.Name == b.Name && slices.Equal(a.Pairs, b.Pairs) }
	if !slices.EqualFunc(f.namespaces, other, equal) {
		return fmt.Errorf("%s differs from %s, which kvConfigPath names; import %s to follow kvConfigPath, "+
			"or %[1]s to take that file alone",
			beside, named, settingsPath)
	}
	return nil
}

func (f *apacheFiles) readKV(path string) error {
	namespaces, err := loadKV(path)
	if err != nil {
		return err
	}
	f.namespaces = namespaces
	f.summary.Files = append(f.summary.Files, path)
	f.summary.count(namespaces)
	return nil
}

func (f *apacheFiles) takeSwitches(path string, settings *Settings) {
	f.summary.Files = append(f.summary.Files, path)
	f.summary.Notes = append(f.summary.Notes, settings.mistakes...)
	if settings.Listen != "" || settings.ScanInterval != 0 || settings.IdleTimeout != 0 || settings.Locked != nil {
		f.notef("only switches are imported; for the other settings, run 'routelog serve -c %s'", path)
	}
	for _, pair := range settings.Switches.Pairs() {
		if slices.Contains(settings.named, pair.Key) {
			f.summary.Switches = append(f.summary.Switches, pair)
		}
	}
}

func (f *apacheFiles) notef(format string, args ...any) {
	f.summary.Notes = append(f.summary.Notes, fmt.Sprintf(format, args...))
}
