package publisher

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/usertext"
)

// Publish permissions are not enough to keep a subscriber off our subjects: it chooses where NATS
// sends a reply and where a consumer delivers. So the stream lives in an account that only we enter,
// and subscribers in another, which imports what they may use.

const (
	ownAccount     = "routelog"
	readersAccount = "subscribers"
	ownInbox       = "_OWN" // subscribers see the account's _INBOX subjects, and must not see our replies
	vetPrefix      = "vet."
)

// readOnly are the requests that go straight to us or to JetStream.
var readOnly = []string{
	"routelog.*.get.*",
	"$JS.API.INFO",
	"$JS.API.STREAM.NAMES",
	"$JS.API.STREAM.LIST",
	"$JS.API.STREAM.INFO.*",
	"$JS.API.STREAM.MSG.GET.*",
	"$JS.API.CONSUMER.NAMES.*",
	"$JS.API.CONSUMER.LIST.*",
	"$JS.API.CONSUMER.INFO.*.*",
	"$JS.API.CONSUMER.DELETE.*.*",
	"$JS.API.CONSUMER.MSG.NEXT.*.*",
	"$JS.ACK.>",
	"$JS.FC.>",
}

// vetted are the requests that name a deliver subject, and so pass through vetConsumers.
var vetted = []string{"$JS.API.CONSUMER.CREATE.>", "$JS.API.CONSUMER.DURABLE.CREATE.>"}

// authenticator decides which account a connection enters.
type authenticator struct {
	secret       string // our own connection's token
	required     feed.Credentials
	door         *door
	own, readers *server.Account
}

func (g *authenticator) addAccounts(s *server.Server) error {
	own, err := s.RegisterAccount(ownAccount)
	if err != nil {
		return err
	}
	readers, err := s.RegisterAccount(readersAccount)
	if err != nil {
		return err
	}
	g.own = own
	g.readers = readers

	var errs []error
	broadcast := func(subject string) {
		errs = append(errs, own.AddStreamExport(subject, nil), readers.AddStreamImport(own, subject, ""))
	}
	broadcast(nats.InboxPrefix + ">") // for push consumers
	for _, family := range []string{"route", "change", "event"} {
		subject := "routelog.*." + family + ".>"
		broadcast(subject)
		// A mapping diverts replies and leaves imported messages alone.
		errs = append(errs, readers.AddMapping(subject, "refused.{{wildcard(1)}}."+family+".>"))
	}
	for _, subject := range readOnly {
		replies := server.Singleton
		if strings.Contains(subject, ".NEXT.") {
			replies = server.Streamed
		}
		errs = append(errs, own.AddServiceExportWithResponse(subject, replies, nil),
			readers.AddServiceImport(own, subject, subject))
	}
	for _, subject := range vetted {
		errs = append(errs, own.AddServiceExport(vetPrefix+subject, nil),
			readers.AddServiceImport(own, subject, vetPrefix+subject))
	}
	return errors.Join(errs...)
}

// Check is how the embedded server authenticates a connection.
func (g *authenticator) Check(c server.ClientAuthentication) bool {
	given := c.GetOpts()
	want := g.required
	switch {
	case same(given.Token, g.secret):
		c.RegisterUser(&server.User{Account: g.own})
		return true
	case want.Token != "" && !same(given.Token, want.Token):
		return false
	case want.User != "" && !same(login(given.Username, given.Password), login(want.User, want.Password)):
		return false
	}
	g.door.enter()
	allowed := slices.Concat(readOnly, vetted)
	c.RegisterUser(&server.User{
		Account:     g.readers,
		Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: allowed}},
	})
	return true
}

// login joins a user and a password, so that the time of a comparison does not tell which was wrong.
func login(user, password string) string {
	return usertext.Trim(user) + "\x00" + usertext.Trim(password)
}

// same cleans both sides, since a subscriber may read its secret from the same untidy file as we do.
func same(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(usertext.Trim(a)), []byte(usertext.Trim(b))) == 1
}

// vetConsumers passes on subscribers' requests to create a consumer, if it delivers to an inbox.
func vetConsumers(nc *nats.Conn) error {
	sub, err := nc.Subscribe(vetPrefix+">", func(m *nats.Msg) {
		reply, err := createConsumer(nc, m)
		if err != nil {
			refusal := server.NewJSConsumerInvalidDeliverSubjectError()
			reply, _ = json.Marshal(server.ApiResponse{
				Type:  server.JSApiConsumerCreateResponseType,
				Error: &server.ApiError{Code: refusal.Code, ErrCode: refusal.ErrCode, Description: err.Error()},
			})
		}
		_ = m.Respond(reply) // the subscriber times out and asks again
	})
	if err != nil {
		return err
	}
	return sub.SetPendingLimits(maxQueuedRequests, maxQueuedRequestBytes)
}

func createConsumer(nc *nats.Conn, m *nats.Msg) ([]byte, error) {
	var request server.CreateConsumerRequest
	if err := json.Unmarshal(m.Data, &request); err != nil {
		return nil, err
	}
	if to := request.Config.DeliverSubject; to != "" && !strings.HasPrefix(to, nats.InboxPrefix) {
		return nil, fmt.Errorf("a consumer may deliver only to a subject that starts with %s", nats.InboxPrefix)
	}
	reply, err := nc.Request(strings.TrimPrefix(m.Subject, vetPrefix), m.Data, requestTimeout)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}
