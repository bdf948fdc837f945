package server_test

import (
	"bytes"
	"net"
	"os"
	"testing"
	"time"

	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// Requests captured from Apache's brokers and mqadmin get, byte for byte, what Apache's NameServer replied.
func TestCapturedConversations(t *testing.T) {
	t.Parallel()
	for _, conversation := range [][]string{
		{"103-master", "103-slave", "103-one-topic", "105-route", "106-cluster-info", "205-wipe-write", "327-add-write", "216-delete-topic"},
		{"103-master", "103-static-topic", "105-static-topic", "104-unregister"},
		{"103-binary-reply", "100-put-kv", "102-delete-kv", "318-update-config"},
	} {
		conn, err := net.Dial("tcp", st.Start(t).Addr)
		st.Check(t, err)
		defer conn.Close()
		st.Check(t, conn.SetDeadline(time.Now().Add(st.Patience)))
		for _, name := range conversation {
			request, err := os.ReadFile("remoting/testdata/frames/" + name + ".request.bin")
			st.Check(t, err)
			want, err := os.ReadFile("remoting/testdata/frames/" + name + ".reply.bin")
			st.Check(t, err)
			_, err = conn.Write(request)
			st.Check(t, err)
			got, err := remoting.ReadFrame(conn, remoting.DefaultMaxFrame)
			st.Check(t, err)
			if got.Binary { // only 4.9.7 answers in binary
				got.Version = remoting.Version497
			}
			if !bytes.Equal(got.Append(nil), want) {
				t.Errorf("%s:\n got %q\nwant %q", name, got.Append(nil), want)
			}
		}
	}
}
