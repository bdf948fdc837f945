package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/remoting"
	"github.com/routelog/routelog/server/wait"
)

const (
	frozenTimeout = 6 * time.Second // what the broker that will freeze asks for, in place of two minutes
	suspectAfter  = 2 * time.Second // in place of six seconds
	sceneTimeout  = time.Minute
	deletedTopic  = "audit-log"
)

// scene is one step of the incident. It is over when the node has recorded an event of the kind that it awaits.
type scene struct {
	tells  string
	act    func(context.Context) error // nil: time passes
	awaits event.Kind                  // empty: none
	seq    *uint64                     // where to note that event; may be nil
}

// Incident says where in the history the incident lies.
type Incident struct {
	server    string
	suspected uint64
	worst     uint64
	end       time.Time
}

func (d *Demo) scenes(in *Incident) []scene {
	c := d.brokers
	return []scene{
		{
			tells: "Five brokers register, in three groups. Four applications look their topics up.",
			act: func(ctx context.Context) error {
				if err := startAll(ctx, c.all()...); err != nil {
					return err
				}
				return d.startApplications(ctx)
			},
			awaits: event.BrokerRegistered,
		},
		{
			tells: "broker-c hangs. Its connection stays open, so clients are still sent to it.",
			act: func(ctx context.Context) error {
				for _, master := range []*broker{c.masterA, c.masterB, c.masterC} {
					if err := master.port.awaitProbes(ctx); err != nil {
						return err
					}
				}
				c.masterC.freeze()
				return nil
			},
		},
		{
			tells:  "broker-c answers no probe, and is taken out of writes. It keeps payments, which has no other broker.",
			awaits: event.BrokerSuspected,
			seq:    &in.suspected,
		},
		{
			tells:  "broker-c expires. Now payments has no route.",
			awaits: event.BrokerExpired,
		},
		{
			tells: "The master of broker-a dies. Its slave can only be read.",
			act: func(context.Context) error {
				c.masterA.die()
				return nil
			},
			awaits: event.ChannelClosed,
		},
		{
			tells: "An operator wipes the write permission of broker-b. Now orders cannot be written.",
			act: func(ctx context.Context) error {
				return d.operate(ctx, remoting.NewRequest(remoting.WipeWritePerm, "brokerName", c.masterB.Name))
			},
			awaits: event.PermWiped,
			seq:    &in.worst,
		},
		{
			tells: "A new consumer group makes broker-b register again, which undoes the wipe.",
			act: func(ctx context.Context) error {
				c.masterB.topics = append(c.masterB.topics, "%RETRY%billing")
				return c.masterB.register(ctx)
			},
			awaits: event.BrokerRegistered,
		},
		{
			tells: "The master of broker-a returns, and so does broker-c.",
			act: func(ctx context.Context) error {
				c.masterC.Timeout = 0
				return startAll(ctx, c.masterA, c.masterC)
			},
			awaits: event.BrokerRegistered,
		},
		{
			tells: "Someone deletes the topic " + deletedTopic + ".",
			act: func(ctx context.Context) error {
				return d.operate(ctx, remoting.NewRequest(remoting.DeleteTopic, "topic", deletedTopic))
			},
			awaits: event.TopicDeleted,
		},
	}
}

// Play plays the incident, once, pausing between its scenes and telling each when it has happened.
// The brokers and the applications run on afterwards.
func (d *Demo) Play(ctx context.Context, pause time.Duration, tell func(time.Time, string)) (*Incident, error) {
	in := &Incident{server: d.HTTPURL}
	for i, s := range d.scenes(in) {
		if i > 0 && s.act != nil {
			if err := wait.For(ctx, pause); err != nil {
				return nil, err
			}
		}
		if err := d.play(ctx, s); err != nil {
			return nil, fmt.Errorf("playing %q: %w", s.tells, err)
		}
		tell(time.Now(), s.tells)
	}
	in.end = time.Now()
	return in, nil
}

func (d *Demo) play(ctx context.Context, s scene) error {
	ctx, cancel := context.WithTimeout(ctx, sceneTimeout)
	defer cancel()
	if s.act != nil {
		if err := s.act(ctx); err != nil {
			return err
		}
	}
	// A request is answered once it is recorded, and the kinds that come without one happen only once.
	// So the newest event of the kind is this scene's.
	for s.awaits != "" {
		page, err := d.history.Events(ctx, history.Filter{Kinds: []string{string(s.awaits)}, Newest: true},
			history.Page{Limit: 1})
		if err != nil {
			return err
		}
		if len(page.Events) > 0 {
			if s.seq != nil {
				*s.seq = page.Events[0].Seq
			}
			break
		}
		if err := wait.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func startAll(ctx context.Context, brokers ...*broker) error {
	for _, b := range brokers {
		if err := b.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) startApplications(ctx context.Context) error {
	for _, a := range d.applications {
		conn, err := a.connect(ctx, d.Addr)
		if err != nil {
			return err
		}
		d.polling.Go(func() { a.poll(d.running, conn) })
	}
	return nil
}

// operate sends one request on a connection of its own, as mqadmin does.
func (d *Demo) operate(ctx context.Context, req *remoting.Frame) error {
	conn, err := remoting.Dial(ctx, d.Addr, remoting.Options{})
	if err != nil {
		return err
	}
	_, err = conn.Do(ctx, req)
	return errors.Join(err, conn.Close())
}

// Question is something to ask about the incident, with the arguments of the routelog command that answer it.
type Question struct {
	Text string
	Args []string
}

// Questions returns some things to ask. Their commands work while the demo runs.
func (in *Incident) Questions() []Question {
	ask := func(text string, args ...string) Question {
		return Question{Text: text, Args: slices.Concat(args, []string{"--server", in.server})}
	}
	return []Question{
		ask("What was done about the broker that hung?", "explain", "orders", "--at", strconv.FormatUint(in.suspected, 10)),
		ask("Why could nobody write to orders?", "explain", "orders", "--at", strconv.FormatUint(in.worst, 10)),
		ask("Which applications were hit?", "incidents"),
		ask("Who gets no route, and why?", "misses"),
		ask("What undid the wipe?", "events", "--broker", "broker-b"),
		ask("Who deleted "+deletedTopic+"?", "events", "--kind", string(event.TopicDeleted)),
	}
}

// ConsoleURL returns a link to the worst moment, on a timeline that does not move on with the present.
func (in *Incident) ConsoleURL() string {
	end := in.end.Add(time.Second).UTC().Format(time.RFC3339)
	return fmt.Sprintf("%s/#view=topics&topic=orders&at=%d&span=30s&end=%s", in.server, in.worst, end)
}
