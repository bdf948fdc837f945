// Package natsurl reads lists of NATS servers, which may hold secrets.
package natsurl

import (
	"fmt"
	"net/url"
	"strings"
)

// Clean returns comma-separated URLs without their users, passwords and tokens. It refuses what the NATS
// client would only refuse later, in an error that quotes the password.
func Clean(urls string) (string, error) {
	var clean []string
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			u.Scheme != "nats" && u.Scheme != "tls" && u.Scheme != "ws" && u.Scheme != "wss" {
			return "", fmt.Errorf("NATS URL %d is unreadable: write nats://HOST:PORT or tls://HOST:PORT, with commas between several", len(clean)+1)
		}
		clean = append(clean, u.Scheme+"://"+u.Host)
	}
	return strings.Join(clean, ","), nil
}
