package outage

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// A Fault breaks something, and returns how to undo it. All but Stop need root, and namespaces of their own.
type Fault func(r *Rig) (undo func() error, err error)

// Stop freezes the first broker's process.
func Stop(r *Rig) (func() error, error) { return pause(r.brokers[0].PID) }

// Drop drops every packet to and from the first broker.
func Drop(r *Rig) (func() error, error) { return dropPorts(r.brokers[0].Addr, r.relay.Addr) }

// cut drops the packets of every broker's port. The brokers can still register.
func cut(r *Rig) (func() error, error) { return dropPorts(r.brokers[0].Addr, r.brokers[1].Addr) }

// FreezeDisk blocks every write to the first broker's file system. The Rig must have given it its own.
func FreezeDisk(r *Rig) (func() error, error) {
	return func() error { return run("fsfreeze", "--unfreeze", r.disk) }, run("fsfreeze", "--freeze", r.disk)
}

func pause(pid subject.PID) (resume func() error, err error) {
	return func() error { return pid.Signal("CONT") }, pid.Signal("STOP")
}

func dropPorts(addrs ...string) (undo func() error, err error) {
	var ports []string
	for _, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr) // it came from a listener
		ports = append(ports, port)
	}
	rules := fmt.Sprintf(`add table ip fault; add chain ip fault in { type filter hook input priority 0; }; `+
		`add rule ip fault in tcp dport { %[1]s } drop; add rule ip fault in tcp sport { %[1]s } drop`,
		strings.Join(ports, ", "))
	return func() error { return run("nft", "delete table ip fault") }, run("nft", rules)
}

func (r *Rig) mountDisk(home string) error {
	image := filepath.Join(home, "disk.img")
	dir := filepath.Join(home, "disk")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := run("mkfs.ext4", "-q", image, "4G"); err != nil {
		return err
	}
	if err := run("mount", "-o", "loop", image, dir); err != nil {
		return err
	}
	r.disk = dir
	r.stops = append(r.stops, func() error { return run("umount", dir) })
	return nil
}

// run takes no context, because undoing a fault must also work after an interrupt.
func run(program string, args ...string) error {
	if said, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, said)
	}
	return nil
}

// Isolated reports whether the process is in a new network namespace, where no interface is up. It then brings up
// loopback.
func Isolated() (bool, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return false, err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return false, nil
		}
	}
	return true, run("ip", "link", "set", "lo", "up")
}
