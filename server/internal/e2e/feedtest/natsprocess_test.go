package feedtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// natsProcess is a NATS server in a process of its own.
type natsProcess struct {
	t            testing.TB
	name         string
	addr, config string

	*servertest.Program // the last one started
}

// natsCluster is a JetStream cluster, or one server.
type natsCluster []*natsProcess

func startCluster(t testing.TB, size, maxPayload int) (c natsCluster) {
	routes := make([]string, size)
	for i := range routes {
		routes[i] = "nats://" + servertest.FreeAddr(t)
	}
	for i, route := range routes {
		dir := t.TempDir()
		p := &natsProcess{t: t, name: fmt.Sprint("nats-", i), addr: servertest.FreeAddr(t), config: filepath.Join(dir, "nats.conf")}
		text := fmt.Sprintf("server_name: %s\nlisten: %q\nmax_payload: %d\njetstream { store_dir: %q }\n", p.name, p.addr, maxPayload, dir)
		if size > 1 {
			text += fmt.Sprintf("cluster { name: test, listen: %q, routes: [\"%s\"] }\n", strings.TrimPrefix(route, "nats://"), strings.Join(routes, `", "`))
		}
		servertest.Check(t, os.WriteFile(p.config, []byte(text), 0o600))
		p.start()
		c = append(c, p)
	}
	return c
}

func (c natsCluster) url() string {
	var urls []string
	for _, p := range c {
		urls = append(urls, "nats://"+p.addr)
	}
	return strings.Join(urls, ",")
}

// start returns once the server listens.
func (p *natsProcess) start() {
	self, err := os.Executable()
	servertest.Check(p.t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), natsConfigVariable+"="+p.config)
	_, err = cmd.StdinPipe()
	servertest.Check(p.t, err)
	p.Program = servertest.StartProgram(p.t, cmd)
	servertest.Eventually(p.t, func() error {
		conn, err := net.Dial("tcp", p.addr)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
}
