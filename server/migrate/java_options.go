package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/routelog/routelog/server/usertext"
)

// javaVariables hold the options of Apache's JVM. A later one overrides an earlier one.
var javaVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPT", "JAVA_OPT_EXT", "_JAVA_OPTIONS"}

// javaSetting is one tls.* setting.
type javaSetting struct {
	key, value string
	source     string // a variable, or FILE:LINE
}

// String must not be used for a password.
func (s javaSetting) String() string { return fmt.Sprintf("%s=%s in %s", s.key, s.value, s.source) }

// javaSettings are found by key. One that is not set has an empty value.
type javaSettings map[string]javaSetting

// readJavaOptions returns the tls.* options of the variables, and of the @FILE arguments in them.
func readJavaOptions(getenv func(string) string) (javaSettings, error) {
	settings := javaSettings{}
	for _, variable := range javaVariables {
		for word := range strings.FieldsFuncSeq(getenv(variable), usertext.Blank) {
			path, isFile := strings.CutPrefix(word, "@")
			if !isFile {
				settings.addOption(word, variable)
			} else if err := settings.addArgumentFile(path); err != nil {
				return nil, fmt.Errorf("%s names a file that may hold TLS settings: %w", variable, err)
			}
		}
	}
	return settings, nil
}

func (s javaSettings) addOption(word, source string) {
	word = strings.NewReplacer(`"`, "", "'", "").Replace(word)
	if strings.HasPrefix(word, "-Dtls.") {
		key, value, _ := strings.Cut(word[len("-D"):], "=")
		s[key] = javaSetting{key: key, value: value, source: source}
	}
}

func (s javaSettings) addArgumentFile(path string) error {
	text, err := usertext.ReadText(path)
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsFuncSeq(line, usertext.Blank) {
			s.addOption(word, path)
		}
	}
	return err
}

// readTLSFile returns the settings of tls.config.file, or else those of defaultPath if there is such a file.
func readTLSFile(named javaSetting, defaultPath string) (javaSettings, error) {
	path := named.value
	if path == "" {
		path = defaultPath
	}
	text, err := usertext.ReadText(path)
	switch {
	case named.value == "" && errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read Apache's TLS settings: %w; make the file readable, "+
			"or stop using it and give --tls-cert, --tls-key and --tls-client-ca", err)
	}
	props, err := parseProperties(text)
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), ":") // the rest may show a password
		return nil, fmt.Errorf("%s:%s: want key=value", path, line)
	}
	settings := javaSettings{}
	for _, p := range props {
		settings[p.key] = javaSetting{key: p.key, value: p.value, source: fmt.Sprintf("%s:%d", path, p.line)}
	}
	return settings, nil
}
