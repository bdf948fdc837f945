package witness

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routelog/routelog/server/wait"
	"github.com/routelog/routelog/snapshots"
)

const (
	keepEvery = time.Hour
	// A peer that has been quiet for this long may have stopped, so its latest mark is kept.
	quietAfter = time.Minute
	saveEvery  = time.Second
)

// Keeper decides which marks to keep, and writes them. It is safe for concurrent use.
type Keeper struct {
	dir string
	log *slog.Logger

	mu      sync.Mutex // guards the fields below, and is never held while the disk works
	peers   map[string]*Peer
	latest  map[string]Kept // by address; it may not be among the peer's marks yet
	unsaved bool
}

// NewKeeper returns a keeper that begins with what the data directory holds.
func NewKeeper(dataDir string, logger *slog.Logger) *Keeper {
	k := &Keeper{dir: dataDir, log: logger, peers: map[string]*Peer{}, latest: map[string]Kept{}}
	peers, err := Read(dataDir)
	if err != nil {
		path := filepath.Join(dataDir, fileName)
		err = errors.Join(err, os.Rename(path, path+".damaged"))
		logger.Warn("cannot read the marks of the peers' histories; moving the file aside and beginning anew",
			"cause", err)
	}
	for _, p := range peers {
		k.peers[p.Addr] = &p
	}
	return k
}

// Observe takes the mark that the peer at an address has just given. It never waits for the disk, and
// passes over a mark that is empty or makes no sense.
func (k *Keeper) Observe(addr string, mark Mark) {
	if !mark.valid() {
		return
	}
	now := Kept{Mark: mark, Seen: time.Now().UTC().Truncate(time.Millisecond)}
	k.mu.Lock()
	defer k.mu.Unlock()
	before, known := k.latest[addr]
	k.latest[addr] = now

	switch {
	case !known:
		k.keep(addr, now)
	case before.Run != now.Run:
		k.keep(addr, before)
		k.keep(addr, now)
	case before.Writes != now.Writes || now.Seen.Sub(k.peers[addr].last().Seen).Abs() >= keepEvery:
		k.keep(addr, now)
	}
}

func (p *Peer) last() Kept { return p.Marks[len(p.Marks)-1] }

// keep is called with mu held.
func (k *Keeper) keep(addr string, mark Kept) {
	p := k.peers[addr]
	if p == nil {
		k.makeRoom()
		p = &Peer{Addr: addr}
		k.peers[addr] = p
	} else if p.last().Hash == mark.Hash {
		return
	}
	p.Marks = append(p.Marks, mark)
	for len(p.Marks) > maxMarks {
		p.thin()
	}
	k.unsaved = true
}

// makeRoom forgets the addresses that have been quiet for longest.
func (k *Keeper) makeRoom() {
	for len(k.peers) >= maxPeers {
		bySeen := func(a, b *Peer) int { return a.last().Seen.Compare(b.last().Seen) }
		oldest := slices.MinFunc(slices.Collect(maps.Values(k.peers)), bySeen)
		delete(k.peers, oldest.Addr)
		delete(k.latest, oldest.Addr)
	}
}

// Run writes the marks as they are kept, and the latest mark of each peer when the context ends.
func (k *Keeper) Run(ctx context.Context) {
	failing := false
	for stopping := false; !stopping; {
		quiet := quietAfter
		select {
		case <-time.After(wait.ToBeat(saveEvery)):
		case <-ctx.Done():
			quiet = 0
			stopping = true
		}
		k.keepLatest(quiet)
		err := k.save()
		if err != nil && !failing {
			k.log.Warn("cannot write the marks of the peers' histories; trying again", "cause", err)
		}
		failing = err != nil
	}
}

func (k *Keeper) keepLatest(quiet time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for addr, mark := range k.latest {
		if time.Since(mark.Seen) >= quiet {
			k.keep(addr, mark)
		}
	}
}

func (k *Keeper) save() error {
	peers := k.takeUnsaved()
	if peers == nil {
		return nil
	}
	content, err := json.Marshal(peers)
	if err == nil {
		err = snapshots.WriteFile(filepath.Join(k.dir, fileName), content)
	}
	if err != nil {
		k.mu.Lock()
		k.unsaved = true
		k.mu.Unlock()
	}
	return err
}

// takeUnsaved returns a copy of all marks, or nil if the file has them.
func (k *Keeper) takeUnsaved() (peers []Peer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.unsaved {
		return nil
	}
	k.unsaved = false
	for _, p := range k.peers {
		peers = append(peers, Peer{Addr: p.Addr, Marks: slices.Clone(p.Marks)})
	}
	slices.SortFunc(peers, func(a, b Peer) int { return strings.Compare(a.Addr, b.Addr) })
	return peers
}
