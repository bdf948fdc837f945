package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// JavaArgs returns the flags with which one of Apache's programs keeps its files in home, and calls no outside host.
func JavaArgs(jars, home, program string) []string {
	var args []string
	for _, open := range []string{"java.nio", "sun.nio.ch", "jdk.internal.ref", "jdk.internal.misc", "java.lang"} {
		args = append(args, "--add-opens", "java.base/"+open+"=ALL-UNNAMED")
	}
	return append(args, "-Duser.home="+home, "-Drocketmq.namesrv.domain=127.0.0.1",
		"-Drmq.logback.configurationFile=rmq."+program+".logback.xml", "-cp", filepath.Join(jars, "*"))
}

// Broker prepares one of Apache's brokers, with its default timings. It keeps its messages in store, if that is not empty.
func Broker(jars, name, namesrv, store string) (*Server, error) {
	// A broker also takes the port two below its own, and the one above.
	ports.Add(2)
	s, err := newServer()
	ports.Add(1)
	if err != nil {
		return nil, err
	}
	_, portText, _ := net.SplitHostPort(s.Addr)
	port, _ := strconv.Atoi(portText)
	store = cmp.Or(store, filepath.Join(s.dir, "store"))
	settings := []string{
		"brokerName=" + name, "namesrvAddr=" + namesrv, "listenPort=" + portText, fmt.Sprint("haListenPort=", port+1),
		"bindAddress=127.0.0.1", "brokerIP1=127.0.0.1", "brokerIP2=127.0.0.1",
		"storePathRootDir=" + store, "storePathCommitLog=" + store + "/commitlog",
		// The default files take gigabytes, and a disk that is 75% full loses messages.
		"mappedFileSizeCommitLog=67108864", "mappedFileSizeTimerLog=1048576", "diskMaxUsedSpaceRatio=95",
		"maxHashSlotNum=10000", "maxIndexNum=40000",
	}
	if err := os.WriteFile(filepath.Join(s.dir, "broker.conf"), []byte(strings.Join(settings, "\n")), 0o600); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.program = "java"
	s.env = []string{"ROCKETMQ_HOME=" + s.dir}
	s.args = append([]string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, JavaArgs(jars, s.dir, "broker")...)
	s.args = append(s.args, "org.apache.rocketmq.broker.BrokerStartup", "-c", "broker.conf")
	return s, nil
}

// StockApache prepares Apache's NameServer with its own idle timeout, which is one of the ways in which it finds a hung broker.
func StockApache(jars string) (*Server, error) {
	s, err := Apache(jars, "-Xmx512m")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, "namesrv.properties")
	settings, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, append(settings, "serverChannelMaxIdleTimeSeconds=120\n"...), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Get fetches a path from routelog's HTTP port.
func (s *Server) Get(ctx context.Context, path string) ([]byte, error) { return get(ctx, s.http+path) }
