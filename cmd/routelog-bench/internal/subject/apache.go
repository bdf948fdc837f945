package subject

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ApacheVersion is the release of Apache's NameServer that routelog is measured against.
const ApacheVersion = "5.5.0"

// The folder is shared with the compatibility tests, which also need the broker and mqadmin.
const pom = `<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>jars</artifactId><version>0</version><packaging>pom</packaging>
<dependencies>
<dependency><groupId>org.apache.rocketmq</groupId>
<artifactId>rocketmq-namesrv</artifactId><version>%[1]s</version></dependency>
<dependency><groupId>org.apache.rocketmq</groupId>
<artifactId>rocketmq-broker</artifactId><version>%[1]s</version></dependency>
<dependency><groupId>org.apache.rocketmq</groupId>
<artifactId>rocketmq-tools</artifactId><version>%[1]s</version></dependency>
</dependencies></project>
`

// ApacheJars returns the folder of Apache's jars: the one given, or else one in the user's cache,
// which Maven fills the first time.
func ApacheJars(ctx context.Context, given string) (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", errors.New("java is not on the PATH; install Java 17, or pass --sides routelog")
	}
	if given != "" {
		if _, err := os.Stat(filepath.Join(given, "rocketmq-namesrv-"+ApacheVersion+".jar")); err != nil {
			return "", err
		}
		return filepath.Abs(given)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	jars := filepath.Join(cache, "apache-rocketmq", ApacheVersion)
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	if err := os.MkdirAll(filepath.Dir(jars), 0o755); err != nil {
		return "", err
	}
	stage, err := os.MkdirTemp(filepath.Dir(jars), "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if err := os.WriteFile(filepath.Join(stage, "pom.xml"), fmt.Appendf(nil, pom, ApacheVersion), 0o644); err != nil {
		return "", err
	}
	mvn := exec.CommandContext(ctx, "mvn", "-B", "-q", "dependency:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+stage)
	mvn.Dir = stage
	if said, err := mvn.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetch Apache's jars with Maven: %w: %s", err, said)
	}
	return jars, os.Rename(stage, jars)
}

// JavaVersion names the Java that Apache runs on.
func JavaVersion(ctx context.Context) string {
	said, _ := exec.CommandContext(ctx, "java", "--version").Output()
	if words := strings.Fields(string(said)); len(words) > 1 {
		return words[0] + " " + words[1]
	}
	return "an unknown Java"
}

// Apache prepares Apache's NameServer, on G1 with the given idle timeout and heap flags.
func Apache(jars string, idle time.Duration, heap ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(s.Addr)
	jvm := slices.Concat([]string{"-XX:+UseG1GC"}, heap, JavaArgs(jars, s.dir, "namesrv"))
	return s.runsJava(jvm, "org.apache.rocketmq.namesrv.NamesrvStartup",
		"bindAddress=127.0.0.1",
		"listenPort="+port,
		"scanAvailableNameSrv=false", // or it dials the machine's outside address every 3 s
		fmt.Sprintf("serverChannelMaxIdleTimeSeconds=%.0f", idle.Seconds()))
}
