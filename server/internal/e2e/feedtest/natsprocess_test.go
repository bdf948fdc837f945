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
	cmd          *exec.Cmd // nil while it is down
}

// natsCluster is a JetStream cluster, or one server.
type natsCluster []*natsProcess

func freeAddr(t testing.TB) string {
	l, err := net.Listen("tcp", servertest.AnyPort())
	Check(t, err)
	defer l.Close()
	return l.Addr().String()
}

func startCluster(t testing.TB, size, maxPayload int) (c natsCluster) {
	routes := make([]string, size)
	for i := range routes {
		routes[i] = "nats://" + freeAddr(t)
	}
	for i, route := range routes {
		dir := t.TempDir()
		p := &natsProcess{t: t, name: fmt.Sprint("nats-", i), addr: freeAddr(t), config: filepath.Join(dir, "nats.conf")}
		text := fmt.Sprintf("server_name: %s\nlisten: %q\nmax_payload: %d\njetstream { store_dir: %q }\n", p.name, p.addr, maxPayload, dir)
		if size > 1 {
			text += fmt.Sprintf("cluster { name: test, listen: %q, routes: [\"%s\"] }\n", strings.TrimPrefix(route, "nats://"), strings.Join(routes, `", "`))
		}
		Check(t, os.WriteFile(p.config, []byte(text), 0o600))
		p.start()
		t.Cleanup(p.kill)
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
	Check(p.t, err)
	p.cmd = exec.Command(self)
	p.cmd.Env = append(os.Environ(), natsConfigVariable+"="+p.config)
	_, err = p.cmd.StdinPipe()
	Check(p.t, err)
	Check(p.t, p.cmd.Start())
	servertest.Eventually(p.t, func() error {
		conn, err := net.Dial("tcp", p.addr)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
}

// kill is kill -9.
func (p *natsProcess) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}
