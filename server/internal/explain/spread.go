package explain

import (
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/words"
)

// mastersWithout names the masters that lack an application's topic, in the clusters that have it.
func (x builder) mastersWithout() {
	state := x.view.State
	row := state.Entries(x.Topic)
	clusters := map[string]bool{}
	for g := range state.Parts(row, false) {
		if projections.OwnTopic(x.Topic, &g.Group) {
			return
		}
		clusters[g.Cluster] = true
	}

	var lacking []string
	for g := range state.Groups() {
		if _, has := row.Find(g.Name); !has && clusters[g.Cluster] && g.HasMaster() {
			lacking = append(lacking, g.Name)
		}
	}
	if len(lacking) > 0 {
		x.find(codeNotOn, false, nil, "Masters of the same cluster that do not have it: %s.", words.Some(lacking))
	}
}
