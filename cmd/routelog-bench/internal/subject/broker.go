package subject

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/routelog/routelog/server/remoting"
)

// SmallJVM is the flags of a Java program that is not itself measured.
var SmallJVM = []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

// JavaArgs returns the flags with which one of Apache's programs keeps its files in home, and calls no outside host.
func JavaArgs(jars, home, program string) []string {
	var args []string
	for _, open := range []string{"java.nio", "sun.nio.ch", "jdk.internal.ref", "jdk.internal.misc", "java.lang"} {
		args = append(args, "--add-opens", "java.base/"+open+"=ALL-UNNAMED")
	}
	return append(args, "-Duser.home="+home, "-Drocketmq.namesrv.domain=127.0.0.1",
		"-Drmq.logback.configurationFile=rmq."+program+".logback.xml", "-cp", filepath.Join(jars, "*"))
}

// Broker prepares one of Apache's brokers, with its default timings. It keeps its messages in store, if that is not
// empty.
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
	jvm := slices.Concat(SmallJVM, JavaArgs(jars, s.dir, "broker"))
	return s.runsJava(jvm, "org.apache.rocketmq.broker.BrokerStartup",
		"brokerName="+name, "namesrvAddr="+namesrv, "listenPort="+portText, fmt.Sprint("haListenPort=", port+1),
		"bindAddress=127.0.0.1", "brokerIP1=127.0.0.1", "brokerIP2=127.0.0.1",
		"storePathRootDir="+store, "storePathCommitLog="+store+"/commitlog",
		"autoCreateTopicEnable=false", // so that a producer can ask for a topic that does not exist
		// The default files take gigabytes, and a disk that is 75% full loses messages.
		"mappedFileSizeCommitLog=67108864", "mappedFileSizeTimerLog=1048576", "diskMaxUsedSpaceRatio=95",
		"maxHashSlotNum=10000", "maxIndexNum=40000")
}

// runsJava makes the server one of Apache's programs, with a file of settings. After an error the server is closed.
func (s *Server) runsJava(jvm []string, mainClass string, settings ...string) (*Server, error) {
	const file = "settings.properties"
	if err := os.WriteFile(filepath.Join(s.dir, file), []byte(strings.Join(settings, "\n")), 0o600); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.program = "java"
	s.env = []string{"ROCKETMQ_HOME=" + s.dir}
	s.args = append(jvm, mainClass, "-c", file)
	return s, nil
}

// AnswerProbes plays a master's port until ctx ends or stop is called. It calls hold before each answer.
func AnswerProbes(ctx context.Context, port net.Listener, hold func(context.Context)) (stop func()) {
	return Serve(ctx, port, func(ctx context.Context, req *remoting.Frame) remoting.Frame {
		hold(ctx)
		return RefuseBlankTopic(req)
	})
}

// RefuseBlankTopic is a healthy master's reply to the probe that it cannot store.
func RefuseBlankTopic(req *remoting.Frame) remoting.Frame {
	reply := req.Reply(remoting.SystemError)
	reply.Remark = "the topic is blank"
	return reply
}

// Handler answers a request. It must return when ctx ends.
type Handler func(ctx context.Context, req *remoting.Frame) remoting.Frame

// Serve answers the requests that come to a port, until ctx ends or stop is called.
func Serve(ctx context.Context, port net.Listener, handle Handler) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = port.Close() })
	answer := func(conn net.Conn) {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		in := bufio.NewReaderSize(conn, 1024)
		for {
			req, err := remoting.ReadFrame(in, remoting.MaxHeader)
			if err != nil {
				return
			}
			reply := handle(ctx, req)
			if ctx.Err() != nil {
				return
			}
			_, _ = conn.Write(reply.Append(nil)) // the next read fails too
		}
	}

	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := port.Accept(); err == nil; conn, err = port.Accept() {
			running.Go(func() { answer(conn) })
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
