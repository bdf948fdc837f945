package feed

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/usertext"
)

// WithoutSecrets returns comma-separated URLs without their users, passwords and tokens. It refuses what the NATS
// client would only refuse later, in an error that quotes the password.
func WithoutSecrets(urls string) (string, error) {
	var clean []string
	for text := range strings.SplitSeq(urls, ",") {
		text = usertext.Trim(text)
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || !usableURL(u) {
			return "", fmt.Errorf("NATS URL %d is unreadable: write nats://HOST:PORT or tls://HOST:PORT, "+
				"with commas between several", len(clean)+1)
		}
		clean = append(clean, u.Scheme+"://"+u.Host)
	}
	return strings.Join(clean, ","), nil
}

func usableURL(u *url.URL) bool {
	// An @ after the host means that a password with / ? or # in it was taken for a part of the address.
	misread := strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
	return u.Hostname() != "" && !misread && slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme)
}
