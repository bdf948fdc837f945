package demo

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

const (
	pollEvery     = 2 * time.Second // in place of a real client's 30 s
	misspeltTopic = "notifcations"  // it is the mailer's mistake
)

// versionGo is the version that every Go client sends.
const versionGo = 317

// application is a simulated RocketMQ client. It looks its topics up, and sends no message.
type application struct {
	name     string
	host     string
	language string
	version  int32
	topics   []string
}

func newApplications() []application {
	applications := []application{
		{name: "checkout", language: "JAVA", version: remoting.Version550, topics: []string{"orders", "payments"}},
		{
			name:     "billing",
			language: "JAVA",
			version:  remoting.Version497,
			topics:   []string{"payments", "refunds", "%RETRY%billing"},
		},
		{name: "warehouse", language: "GO", version: versionGo, topics: []string{"orders", "shipments", "inventory"}},
		{name: "mailer", language: "JAVA", version: remoting.Version550, topics: []string{misspeltTopic}},
	}
	for i := range applications {
		applications[i].host = loopbackHost(2, i+1)
	}
	return applications
}

// clientNames returns the text for --client-names. Applications that have to share an address get no names.
func clientNames(applications []application) string {
	var lines strings.Builder
	for _, a := range applications {
		if a.host != localhost {
			fmt.Fprintln(&lines, a.host, a.name)
		}
	}
	return lines.String()
}

// connect dials the node from the application's own address, and looks each topic up once.
func (a application) connect(ctx context.Context, nameServer string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(a.host)}}
	conn, err := dialer.DialContext(ctx, "tcp", nameServer)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	hangUp := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer hangUp()
	if err := a.lookUp(conn); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	return conn, nil
}

// poll looks the topics up again and again, until ctx ends or the node hangs up. It closes the connection.
func (a application) poll(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	for wait.For(ctx, pollEvery) == nil && a.lookUp(conn) == nil {
	}
}

func (a application) lookUp(conn net.Conn) error {
	for _, topic := range a.topics {
		req := remoting.NewRequest(remoting.GetRoute, "topic", topic)
		req.Language = a.language
		req.Version = a.version
		if _, err := conn.Write(req.Append(nil)); err != nil {
			return err
		}
		if _, err := remoting.ReadFrame(conn, remoting.DefaultMaxFrame); err != nil {
			return err
		}
	}
	return nil
}
