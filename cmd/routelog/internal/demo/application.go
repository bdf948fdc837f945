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
		{
			name:     "warehouse",
			language: "GO",
			version:  remoting.Version452,
			topics:   []string{"orders", "shipments", "inventory"},
		},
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
func (a application) connect(ctx context.Context, nameServer string) (*remoting.Client, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(a.host)}}
	conn, err := dialer.DialContext(ctx, "tcp", nameServer)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	client := remoting.NewClient(conn, remoting.Options{})
	if err := a.lookUp(ctx, client); err != nil {
		_ = client.Close()
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	return client, nil
}

// poll looks the topics up again and again, until ctx ends or the node hangs up. It closes the connection.
func (a application) poll(ctx context.Context, client *remoting.Client) {
	defer client.Close()
	for wait.For(ctx, pollEvery) == nil && a.lookUp(ctx, client) == nil {
	}
}

func (a application) lookUp(ctx context.Context, client *remoting.Client) error {
	for _, topic := range a.topics {
		req := remoting.NewRequest(remoting.GetRoute, "topic", topic)
		req.Language = a.language
		req.Version = a.version
		if _, err := client.Call(ctx, req); err != nil {
			return err
		}
	}
	return nil
}
