package subject

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// BuildRoutelog compiles routelog into dir, from the clone that holds the working directory.
func BuildRoutelog(ctx context.Context, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "routelog")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/routelog/routelog/cmd/routelog")
	if said, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build routelog: %w: %s; run this in a clone, or name a binary with --routelog",
			err, said)
	}
	return binary, nil
}

// AgentJar returns the path of the Java agent: the one given, or else one that Maven builds in the clone that holds
// the working directory.
func AgentJar(ctx context.Context, given string) (string, error) {
	if given != "" {
		if _, err := os.Stat(given); err != nil {
			return "", err
		}
		return filepath.Abs(given)
	}
	list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/routelog/routelog")
	clone, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("find the agent's source: %w; run this in a clone, or name a jar with --agent", err)
	}
	project := filepath.Join(strings.TrimSpace(string(clone)), "cmd", "routelog-agent")
	if said, err := exec.CommandContext(ctx, "mvn", "-B", "-q", "-f", project, "package").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the agent with Maven: %w: %s", err, said)
	}
	return filepath.Join(project, "target", "routelog-agent.jar"), nil
}

// Routelog prepares a routelog that has its defaults, apart from its ports, its directory, Silence and flags.
func Routelog(binary string, flags ...string) (*Server, error) {
	httpAddr, httpErr := FreeAddr()
	natsAddr, natsErr := FreeAddr()
	if err := errors.Join(httpErr, natsErr); err != nil {
		return nil, err
	}
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	s.program = binary
	s.http = "http://" + httpAddr
	s.nats = "nats://" + natsAddr
	s.args = append([]string{
		"serve", "--listen", s.Addr, "--http", httpAddr, "--nats-listen", natsAddr, "--data-dir", "data",
		"--idle-timeout", Silence.String(),
	}, flags...)
	return s, nil
}

// ProfiledRoutelog is Routelog with CPUProfile and HeapProfile.
func ProfiledRoutelog(binary string, flags ...string) (*Server, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	s, err := Routelog(binary, append([]string{"--pprof-listen", addr}, flags...)...)
	if err == nil {
		s.pprof = "http://" + addr + "/debug/pprof"
	}
	return s, err
}

// CPUProfile profiles the next d, rounded up to seconds.
func (s *Server) CPUProfile(ctx context.Context, d time.Duration) ([]byte, error) {
	return get(ctx, fmt.Sprintf("%s/profile?seconds=%.0f", s.pprof, math.Ceil(d.Seconds())))
}

// HeapProfile profiles what the last collection found in use.
func (s *Server) HeapProfile(ctx context.Context) ([]byte, error) { return get(ctx, s.pprof+"/heap") }

// Get fetches a path from routelog's HTTP port.
func (s *Server) Get(ctx context.Context, path string) ([]byte, error) { return get(ctx, s.http+path) }

// HTTPURL is where routelog answers questions.
func (s *Server) HTTPURL() string { return s.http }

// NATSURL is where routelog publishes its feed.
func (s *Server) NATSURL() string { return s.nats }

// SetPeers names a routelog, and gives it peers. Call it before Start.
func (s *Server) SetPeers(name string, addrs ...string) {
	s.args = append(s.args, "--node", name, "--peers", strings.Join(addrs, ","))
}

// StartReady is Start for a routelog with peers. An empty one closes its port again while it asks them for routes.
func (s *Server) StartReady(ctx context.Context) error {
	if err := s.Start(ctx); err != nil {
		return err
	}
	return s.AwaitReady(ctx)
}

// AwaitReady waits until routelog says that it is ready.
func (s *Server) AwaitReady(ctx context.Context) error {
	return Await(ctx, s.Addr+" to be ready", 2*time.Millisecond, func() (bool, error) {
		_, notReady := s.Get(ctx, "/readyz")
		return notReady == nil, nil
	})
}

// RemoveData removes the data directory of a routelog that is not running.
func (s *Server) RemoveData() error { return os.RemoveAll(filepath.Join(s.dir, "data")) }

// LogBytes is the disk that routelog's event log takes.
func (s *Server) LogBytes() (int64, error) { return s.diskUse("data/log") }

// ClientsBytes is the disk that routelog's record of clients takes.
func (s *Server) ClientsBytes() (int64, error) { return s.diskUse("data/clients") }

// Seq is the position of the last event that routelog has synced.
func (s *Server) Seq(ctx context.Context) (int64, error) {
	body, err := s.Get(ctx, "/v1/status")
	if err != nil {
		return 0, err
	}
	var status struct{ Seq int64 }
	err = json.Unmarshal(body, &status)
	return status.Seq, err
}

// Metric reads one of routelog's metrics. The name includes any labels.
func (s *Server) Metric(ctx context.Context, name string) (float64, error) {
	body, err := get(ctx, s.http+"/metrics")
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)$`).FindSubmatch(body)
	if match == nil {
		return 0, fmt.Errorf("/metrics has no %s", name)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", req.URL, reply.Status)
	}
	return io.ReadAll(reply.Body)
}
