package remoting

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"io"
	"slices"
	"strings"
)

// unsigned lists the sets of fields that clients add after they have signed: none, Apache's Go client's,
// Java 5.x clients', and both.
var unsigned = [][]string{
	nil,
	{"SecurityToken"},
	{"__ZONE_MODE", "__ZONE_NAME"},
	{"SecurityToken", "__ZONE_MODE", "__ZONE_NAME"},
}

// Sign sets the request's AccessKey and Signature fields. A signature covers the other fields' values
// and the body, but neither the request code nor the time.
func (f *Frame) Sign(accessKey, secret string) {
	f.Fields.Set("AccessKey", accessKey)
	f.Fields.Set("Signature", f.signature(secret, nil))
}

// SignedWith reports whether the request's Signature was made with secret, in the way of any of
// RocketMQ's clients.
func (f *Frame) SignedWith(secret string) bool {
	claimed := []byte(f.Fields.Get("Signature"))
	for _, without := range unsigned {
		applies := without == nil ||
			slices.ContainsFunc(f.Fields, func(field Field) bool { return slices.Contains(without, field.Key) })
		if applies && hmac.Equal(claimed, []byte(f.signature(secret, without))) {
			return true
		}
	}
	return false
}

func (f *Frame) signature(secret string, without []string) string {
	fields := slices.Clone(f.Fields)
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
	mac := hmac.New(sha1.New, []byte(secret))
	for _, field := range fields {
		if field.Key != "Signature" && !slices.Contains(without, field.Key) {
			_, _ = io.WriteString(mac, field.Value) // a hash does not fail
		}
	}
	mac.Write(f.Body)
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
