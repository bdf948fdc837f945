package peers

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/magiconair/properties"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/remoting"
)

// Apache's NameServer cannot list its KV namespaces. It is asked about this many of those that other nodes have.
const maxAskedNamespaces = 100

// settings is what a node holds beside its routes, as far as it tells.
type settings struct {
	image    *event.Tables                // as from settingsOf; nil unless the node takes part in the exchange
	switches map[string]string            // those that it told
	kv       map[string]map[string]string // by namespace; without an image, only those that it was asked about

	drained map[string]bool
	suspect map[string]event.Suspicion // the groups that only suspicion keeps out of writes
}

func newSettings(image *event.Tables) settings {
	s := settings{
		image:    image,
		switches: pairMap(image.Switches.Pairs()),
		kv:       map[string]map[string]string{},
		drained:  map[string]bool{},
		suspect:  map[string]event.Suspicion{},
	}
	for _, space := range image.Namespaces {
		s.kv[space.Name] = pairMap(space.Pairs)
	}
	delete(s.kv, projections.OrderNamespace) // a view has it apart
	for _, drain := range image.Drains {
		s.drained[drain.Group] = true
	}
	for _, suspicion := range image.Suspicions {
		if suspicion.Restraint == "" {
			s.suspect[suspicion.Broker.Name] = suspicion
		}
	}
	for _, wiped := range image.Groups {
		delete(s.suspect, wiped.Name)
	}
	return s
}

func pairMap(pairs []event.Pair) map[string]string {
	m := make(map[string]string, len(pairs))
	for _, p := range pairs {
		m[p.Key] = p.Value
	}
	return m
}

func isReply(err error, code remoting.Code) bool {
	refusal, refused := errors.AsType[*remoting.ReplyError](err)
	return refused && refusal.Code == code
}

// whyNoExchange describes an error of the exchange, as a clause about the peer.
func whyNoExchange(err error) string {
	refusal, refused := errors.AsType[*remoting.ReplyError](err)
	_, unreadable := errors.AsType[unreadableError](err)
	switch {
	case isReply(err, remoting.NotSupported):
		return health.PeerIsNotRoutelog
	case refused:
		return "it refuses the request: " + clip(refusal.Remark)
	case unreadable:
		return "its answer cannot be read: " + clip(err.Error())
	}
	return "it does not answer"
}

// readSwitches asks as mqadmin would. A node may refuse that, and then its switches are not compared.
func (r *reader) readSwitches(ctx context.Context) error {
	reply, err := r.do(ctx, remoting.NewRequest(remoting.GetConfig))
	if err != nil {
		return err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	config, err := loader.LoadBytes(reply.Body)
	if err != nil {
		return err
	}
	var told event.Switches
	values := config.Map()
	maps.DeleteFunc(values, func(key, value string) bool { return told.Set(key, value) != nil })
	r.switches = pairMap(told.Pairs())
	maps.DeleteFunc(r.switches, func(key, _ string) bool { return values[key] == "" })
	return nil
}

// readNamespaces asks a node that cannot list its KV config about the namespaces of others.
func (r *reader) readNamespaces(ctx context.Context, others ...*view) error {
	if r.image != nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(union(others, func(v *view) map[string]map[string]string { return v.kv })))
	kv := map[string]map[string]string{}
	for _, name := range names[:min(len(names), maxAskedNamespaces)] {
		pairs, err := r.readNamespace(ctx, name)
		if err != nil {
			return err
		}
		kv[name] = pairs
	}
	r.kv = kv
	return nil
}

// readNamespace returns nil for a namespace that the node does not have.
func (r *reader) readNamespace(ctx context.Context, name string) (map[string]string, error) {
	body, ok, err := r.ask(ctx, remoting.NewRequest(remoting.GetKVList, "namespace", name), remoting.NotFound)
	if !ok {
		return nil, err
	}
	return remoting.ParseKVTable(body)
}
