package fleet

import (
	"slices"
	"strings"
)

// sayings are the different things that nodes say, each with the nodes that say it.
type sayings []saying

type saying struct {
	key   string // the same for all who mean the same, whatever their words
	text  string // as the first node has it
	nodes []string
	// reworded says that another node has other words, such as its own count of seconds or its caller's port.
	reworded bool
}

// add returns the index of the saying that the node has joined or begun. Two sayings of one node stay apart.
func (s *sayings) add(node, key, text string) int {
	i := slices.IndexFunc(*s, func(known saying) bool { return known.key == key && !slices.Contains(known.nodes, node) })
	if i < 0 {
		i = len(*s)
		*s = append(*s, saying{key: key, text: text})
	}
	said := &(*s)[i]
	said.nodes = append(said.nodes, node)
	said.reworded = said.reworded || said.text != text
	return i
}

// lines gives each text after the names of its nodes.
func (s sayings) lines() []string {
	var lines []string
	for _, said := range s {
		line := onNodes(said.nodes, said.text)
		if said.reworded {
			line += " (Details are from " + said.nodes[0] + ".)"
		}
		lines = append(lines, line)
	}
	return lines
}

// onNodes puts the names of nodes before a text.
func onNodes(nodes []string, text string) string { return strings.Join(nodes, ", ") + ": " + text }
