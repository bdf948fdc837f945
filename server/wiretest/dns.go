package wiretest

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
)

var (
	mu      sync.Mutex // guards records
	records = map[string][]netip.Addr{}
)

// InstallDNS makes the default resolver know only the hosts file and the names given to SetName. Call it before any test runs.
func InstallDNS() {
	net.DefaultResolver = &net.Resolver{
		PreferGo: true,
		Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go serveDNS(server)
			return client, nil
		},
	}
}

// SetName gives a name its addresses. Each is an IP address, with or without a port. With none, the name does not exist.
func SetName(name string, addresses ...string) {
	var ips []netip.Addr
	for _, address := range addresses {
		if host, _, err := net.SplitHostPort(address); err == nil {
			address = host
		}
		ips = append(ips, netip.MustParseAddr(address))
	}
	mu.Lock()
	defer mu.Unlock()
	records[name] = ips
}

// serveDNS answers one query. Go's resolver frames it as for TCP, because a pipe carries no packets.
func serveDNS(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(conn, query); err != nil {
		return
	}
	reply := answerDNS(query)
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

// answerDNS follows RFC 1035, section 4.1.
func answerDNS(query []byte) []byte {
	const (
		headerSize = 12
		typeA      = 1
		noSuchName = 3
	)
	var labels []string
	end := headerSize
	for ; query[end] != 0; end += 1 + int(query[end]) {
		labels = append(labels, string(query[end+1:][:query[end]]))
	}
	typeAndClass := query[end+1 : end+5]
	mu.Lock()
	ips := records[strings.Join(labels, ".")]
	mu.Unlock()

	// The query's id, the flags of an authoritative reply, and one question.
	reply := []byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}
	reply = append(reply, query[headerSize:end+5]...)
	if len(ips) == 0 {
		reply[3] |= noSuchName
	}
	for _, ip := range ips {
		if ip.Is4() != (typeAndClass[1] == typeA) {
			continue
		}
		reply[7]++                              // the count of answers
		reply = append(reply, 0xc0, headerSize) // a pointer to the question's name
		reply = append(reply, typeAndClass...)
		reply = append(reply, 0, 0, 0, 0, 0, byte(ip.BitLen()/8)) // no time to live, and the length
		reply = append(reply, ip.AsSlice()...)
	}
	return reply
}
