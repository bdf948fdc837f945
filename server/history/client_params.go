package history

import (
	"net/url"
	"strconv"
	"time"
)

// params is a query that leaves out what is unset.
type params url.Values

func (p params) text(name, value string) params {
	if value != "" {
		p[name] = append(p[name], value)
	}
	return p
}

func (p params) flag(name string, on bool) params {
	if on {
		p.text(name, "true")
	}
	return p
}

func (p params) position(name string, at Position) params {
	return p.text(name, at.Portable(time.Now()))
}

func (p params) page(page Page) params {
	if page.Limit != 0 {
		p.text("limit", strconv.Itoa(page.Limit))
	}
	return p.text("after", page.After)
}

func (p params) filter(f Filter) params {
	p["kind"] = f.Kinds
	p.position("since", f.Since).position("until", f.Until)
	p.text("topic", f.Topic).text("broker", f.Broker).text("caller", f.Caller)
	return p.flag("all", f.All).flag("admin", f.Admin)
}

// checkZones refuses a query with a time that is unclear in this process's zone. A server in another
// zone would see no problem, and answer about another moment.
func (p params) checkZones(now time.Time) error {
	for _, name := range []string{"at", "since", "until", "from", "to"} {
		for _, text := range p[name] {
			if err := Position(text).CheckZone(now); err != nil {
				return err
			}
		}
	}
	return nil
}
