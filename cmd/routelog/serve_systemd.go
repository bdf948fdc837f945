package main

import (
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/routelog/routelog/server"
)

// socketsFromSystemd returns the sockets of socket activation. A socket whose FileDescriptorName= is the name
// of a flag takes the place of that flag. A socket with any other name takes the place of --listen.
func socketsFromSystemd() (sockets server.Sockets, err error) {
	byFlag := map[string]**net.TCPListener{
		"listen":         &sockets.Listen,
		"outside-listen": &sockets.OutsideListen,
		"http":           &sockets.HTTP,
		"metrics-listen": &sockets.MetricsListen,
	}
	for _, file := range activation.Files(true) {
		flag := file.Name()
		if byFlag[flag] == nil {
			flag = "listen"
		}
		if *byFlag[flag] != nil {
			return sockets, fmt.Errorf("systemd passed two sockets for --%s; give each socket unit one ListenStream=, "+
				"and name the other ports with FileDescriptorName=outside-listen, http or metrics-listen", flag)
		}
		*byFlag[flag], err = tcpListener(file)
		if err != nil {
			return sockets, err
		}
	}
	return sockets, nil
}

func tcpListener(file *os.File) (*net.TCPListener, error) {
	defer file.Close() // the listener has a copy
	listener, _ := net.FileListener(file)
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return nil, fmt.Errorf("the socket %q from systemd is not a TCP port; use ListenStream= with a port", file.Name())
	}
	return tcp, nil
}

// tellSystemd does nothing unless systemd has asked to be told.
func tellSystemd(logger *slog.Logger, state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		logger.Warn("cannot notify systemd", "error", err)
	}
}
