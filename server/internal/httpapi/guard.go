package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// checkHost stops DNS rebinding: a web page whose name has been pointed at 127.0.0.1 reaches us with
// its own name as Host. A caller with the token is no such page, and may come through a proxy.
func (a *api) checkHost(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	addr, _ := netip.ParseAddr(host)
	// `--http :9880` prints its address as [::] or 0.0.0.0, and callers use what it printed.
	ours := host == "localhost" || addr.IsLoopback() || addr.IsUnspecified()
	if ours || !onLoopback(r) || a.hasToken(r) {
		return nil
	}
	return forbidden(fmt.Sprintf("Host %q is refused on loopback; use 127.0.0.1 or localhost", r.Host))
}

func (a *api) checkToken(r *http.Request) error {
	switch {
	case a.hasToken(r), a.Token == "" && onLoopback(r):
		return nil
	case a.Token == "":
		return forbidden("history is served beyond loopback only if the server has a token")
	}
	return &failure{
		status: http.StatusUnauthorized,
		Code:   "unauthorized",
		Text:   "the server's token is missing or wrong; give it with --token or ROUTELOG_TOKEN",
	}
}

func (a *api) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got := sha256.Sum256([]byte(token))
	want := sha256.Sum256([]byte(a.Token))
	return a.Token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func forbidden(text string) *failure {
	return &failure{status: http.StatusForbidden, Code: "forbidden", Text: text}
}

func onLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
