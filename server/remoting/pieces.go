package remoting

import (
	"hash/maphash"
	"strings"
)

// A broker sends its whole topic table every 30 s, and it differs from the last in a few topics at most. So the table
// is cut into pieces, and only those that have changed are read.
const (
	pieceSize = 16 << 10
	// A smaller piece is read each time, until it has grown or joins its neighbour.
	minPieceSize = 1 << 10
)

// Piece stands for the bytes of some neighbouring topics in a plain body.
type Piece struct {
	firstKey uint64 // the hash of its first topic's key
	size     int
	hash     uint64
}

// FoundPiece is a piece of the body at hand.
type FoundPiece struct {
	Piece
	// Its topics are Registration.Topics[From:To]. A known piece has none there.
	From, To int
}

// The seed is random, so no caller can aim at a collision.
var pieceSeed = maphash.MakeSeed()

// hashOf is several times faster for long text than maphash.String, which takes 128 bytes at a time.
func hashOf(text string) uint64 { return maphash.Comparable(pieceSeed, text) }

// DecodeNews is Decode for a caller that has the topics of some pieces already. They are left out of r.Topics.
// It returns the body's pieces, which need not cover all its topics. A compressed body has none.
func (r *Registration) DecodeNews(body []byte, crc int32, maxInflated int, known []Piece) ([]FoundPiece, error) {
	p := registrationParser{Registration: r, cutter: &cutter{known: make(map[uint64]Piece, len(known))}}
	for _, piece := range known {
		p.cutter.known[piece.firstKey] = piece
	}
	err := p.decode(body, crc, maxInflated)
	return p.cutter.found, err
}

// cutter cuts a topic table into pieces.
type cutter struct {
	known map[uint64]Piece // by firstKey
	found []FoundPiece

	// The piece that is growing, if end is not 0:
	start, end int // in the body
	from, to   int // in Registration.Topics
}

// hashOfKey takes text that begins with a member of the table.
func hashOfKey(text string) uint64 {
	key, _, _ := strings.Cut(text[:min(len(text), 2*MaxName)], ":")
	return hashOf(key)
}

// skipKnownPiece reports whether a known piece begins here, and then passes over it.
func (p *registrationParser) skipKnownPiece() bool {
	c := p.cutter
	if c == nil || len(c.known) == 0 {
		return false
	}
	rest := p.in[p.at:]
	piece, known := c.known[hashOfKey(rest)]
	if !known {
		return false
	}
	delete(c.known, piece.firstKey) // so a body that repeats a key costs no more
	if piece.size > len(rest) || hashOf(rest[:piece.size]) != piece.hash {
		return false
	}
	p.endPiece()
	c.found = append(c.found, FoundPiece{Piece: piece})
	p.at += piece.size
	return true
}

// growPiece takes the member that was read from start. An unusable one is in no piece, so it is reported each time.
func (p *registrationParser) growPiece(start int, usable bool) {
	c := p.cutter
	if c == nil || !usable {
		p.endPiece()
		return
	}
	if c.end == 0 {
		c.start = start
		c.from = len(p.Topics) - 1
	}
	c.end = p.at
	c.to = len(p.Topics)
	if c.end-c.start >= pieceSize {
		p.endPiece()
	}
}

func (p *registrationParser) endPiece() {
	c := p.cutter
	if c == nil {
		return
	}
	if c.end-c.start >= minPieceSize {
		text := p.in[c.start:c.end]
		piece := Piece{firstKey: hashOfKey(text), size: len(text), hash: hashOf(text)}
		c.found = append(c.found, FoundPiece{Piece: piece, From: c.from, To: c.to})
	}
	c.end = 0
}
