package namesrv

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

func TestAnAllowanceIsPerHostAndRequestAndFillsAgain(t *testing.T) {
	limit := newAdminRate(128 << 20)
	now := time.Now()
	want := func(host int, code remoting.Code, bytes int, refusal string) {
		t.Helper()
		err := limit.take(adminSource{host: fmt.Sprint("host-", host), code: code}, bytes, now)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("host %d: got %v, want %q", host, err, refusal)
		}
	}
	want(1, remoting.PutKV, 8<<20, "")
	want(1, remoting.PutKV, 10_000, "try again in 10 s")
	want(1, remoting.DeleteTopic, 10_000, "")
	want(2, remoting.PutKV, 8<<20, "")
	want(3, remoting.PutKV, 8<<20, "")
	want(4, remoting.PutKV, 10_000, "all hosts together")

	now = now.Add(10 * time.Second)
	want(1, remoting.PutKV, 10_000, "")
}
