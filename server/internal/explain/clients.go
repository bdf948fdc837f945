package explain

import (
	"context"
	"errors"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/routelog/routelog/server/internal/clients"
	"github.com/routelog/routelog/server/internal/words"
)

const (
	explainedClients = 20
	// An explanation waits this long for the record of clients, whose disk may hang.
	clientsPatience = 5 * time.Second
)

// whoAsks adds the topic's clients. Trouble with their record does not cost the rest of the explanation.
func (x builder) whoAsks() error {
	clients, err := x.askersInTime(x.Topic)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("their record was not read within " + words.Lasting(clientsPatience))
	}
	if err != nil {
		x.find(codeAsking, false, nil, "It is not known which clients ask for it: %v.", err)
		return x.Ctx.Err()
	}
	x.Clients = clients

	complete := len(clients.Uncovered) == 0 && len(clients.LeftOut) == 0
	if len(clients.Clients) == 0 {
		if complete {
			x.find(codeAsking, false, nil, "No client asked this node for it in the three minutes before. "+
				"Clients may ask other nodes.")
		}
		return nil
	}

	total := words.Count(len(clients.Clients)+clients.Omitted, "client")
	if !complete {
		total = "At least " + total
	}
	x.find(codeAsking, false, nil, "%s asked this node for it in the three minutes before: %s. "+
		"'routelog clients --topic %s' has the details.",
		total, nameClients(clients), pasteable(x.Topic))
	return nil
}

// pasteable returns a topic's name if a shell takes it as it is, and otherwise a word that stands for it.
func pasteable(topic string) string {
	if shellescape.Quote(topic) != topic {
		return "TOPIC"
	}
	return topic
}

func (x builder) askersInTime(topic string) (*clients.Clients, error) {
	whole := x.Ctx
	limited, cancel := context.WithTimeout(whole, clientsPatience)
	defer cancel()
	x.Ctx = limited
	defer func() { x.Ctx = whole }()
	return x.clients.Askers(x.Moment, x.present, topic, explainedClients)
}

// nameClients names the first few clients, and counts the rest.
func nameClients(clients *clients.Clients) string {
	names := make([]string, len(clients.Clients)+clients.Omitted)
	for i, client := range clients.Clients {
		name := client.Host
		if client.Application != "" {
			name = client.Application + " at " + client.Host
		}
		names[i] = name + " (" + words.Clip(client.Language+" "+client.Version) + ")"
	}
	return words.Some(names)
}
