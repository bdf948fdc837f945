// Package witness keeps marks of the peers' event logs, so that an edit or a rollback of one node's history
// shows on the other nodes. The marks lie in a file of their own, outside the event log.
package witness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/eventlog"
)

const (
	fileName = "witness.json"
	maxPeers = 64
	maxMarks = 256 // of each peer
	maxName  = 255
)

// Mark is where a node's event log stood. It travels between peers as JSON.
type Mark struct {
	Node string    `json:"node"`
	Log  ulid.ULID `json:"log"`
	eventlog.Position
	Run    int64  `json:"run"`              // differs after each start of the node
	Writes uint64 `json:"writes,omitempty"` // how many admin writes that run has recorded
}

func (m Mark) valid() bool {
	year := m.Time.Year()
	return m.Seq > 0 && !m.Log.IsZero() && len(m.Node) <= maxName && year > 0 && year < 9999
}

// Kept is a mark, and when this node received it.
type Kept struct {
	Mark
	Seen time.Time `json:"seen"`
}

// Peer is what is kept of the NameServer at one address.
type Peer struct {
	Addr  string `json:"addr"`
	Marks []Kept `json:"marks"` // oldest first, and never empty
}

// Read returns the marks that a data directory keeps.
func Read(dataDir string) ([]Peer, error) {
	path := filepath.Join(dataDir, fileName)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var peers []Peer
	if err := json.Unmarshal(content, &peers); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return slices.DeleteFunc(peers, func(p Peer) bool { return len(p.Marks) == 0 }), nil
}

// thin drops the mark that stands closest to its neighbours in time, so that a burst of marks cannot push out
// the old ones. An edit or a rollback takes a restart, so the last mark of a run is the best proof, and goes last.
func (p *Peer) thin() {
	drop := 0
	var least time.Duration
	dropEndsRun := true
	for i := 1; i < len(p.Marks)-1; i++ {
		span := p.Marks[i+1].Seen.Sub(p.Marks[i-1].Seen)
		endsRun := p.Marks[i].Run != p.Marks[i+1].Run
		if drop == 0 || dropEndsRun && !endsRun || dropEndsRun == endsRun && span < least {
			drop = i
			least = span
			dropEndsRun = endsRun
		}
	}
	p.Marks = slices.Delete(p.Marks, drop, drop+1)
}
