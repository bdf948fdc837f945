package lookups

import (
	"slices"
	"sort"
)

// Part returns what a reading of a shorter period would know, if this reading has all of that. So questions about
// periods that lie in the same files need read those only once.
//
// A part has no topics of its own: walk those of the whole, and pass each use through the part's Cut.
// Its Gaps may reach beyond its period.
func (r *Reading) Part(period Period) (part *Reading, ok bool) {
	endsLater := r.period.To != 0 && (period.To == 0 || period.To > r.period.To)
	if !r.hasParts || period.From < r.period.From || endsLater {
		return nil, false
	}

	part = &Reading{period: period, horizon: forever}
	end := period.To.Add(Lapse + hungAfter)
	last := slices.IndexFunc(r.frames, func(f frameOfUses) bool { return f.at > end })
	if period.To != 0 && last >= 0 {
		part.horizon = r.frames[last].at
	}
	for _, gap := range r.Gaps {
		endsBefore := gap.To != 0 && gap.To != r.period.To && gap.To <= period.From
		if !endsBefore && (period.To == 0 || gap.From <= period.To) {
			part.Gaps = append(part.Gaps, gap)
		}
	}
	part.Clients = make([]*Client, 0, len(r.clients))
	for i := range r.clients {
		if c := r.clients[i].asOf(part.horizon); part.reaches(c.First, c.Closed) {
			part.Clients = append(part.Clients, c)
		}
	}
	return part, true
}

// Cut changes a copy of a use of the whole reading to what a Part knows of it. It reports false if that is nothing.
// A reading that is no part knows all of its own uses.
func (r *Reading) Cut(use *Use) bool {
	if r.horizon == 0 {
		return true
	}
	if use.Told[len(use.Told)-1].At > r.horizon {
		known := sort.Search(len(use.Told), func(i int) bool { return use.Told[i].At > r.horizon })
		use.Told = use.Told[:known]
	}
	if use.Until >= r.horizon {
		use.Until = 0
	}
	use.Client = use.Client.asOf(r.horizon)
	return len(use.Told) > 0 && r.reachesUse(use)
}

// asOf returns the client as the record described it at a time.
func (c *Client) asOf(at Millis) *Client {
	for c.earlier != nil && c.described > at {
		c = c.earlier
	}
	return c
}

// earlierClientSize is about what an earlier description of a client takes, in bytes.
const earlierClientSize = 256

// keepDescription makes the client's latest description an earlier one.
func (r *Reading) keepDescription(c *readClient, replaced Millis) {
	earlier := c.decoded()
	c.earlier = &earlier
	c.described = replaced
	r.size += earlierClientSize
}

// decoded returns the client's latest description.
func (c *readClient) decoded() Client {
	latest := decodeClient(c.encoded)
	latest.earlier = c.earlier
	latest.described = c.described
	return latest
}
