package projections

import "iter"

// Verdicts walks a suspect group's topics, each with its Verdict. It yields nothing for another group.
func (s *State) Verdicts(group string) iter.Seq2[string, Verdict] {
	return func(yield func(string, Verdict) bool) {
		suspicion, isSuspect := s.Suspicion(group)
		if !isSuspect {
			return
		}
		j := newJudge(s)
		for topic, entry := range s.EntriesOf(group) {
			verdict := VerdictWithhold
			if !entry.Withheld {
				verdict = j.survey(topic).verdict(entry, suspicion)
			}
			if !yield(topic, verdict) {
				return
			}
		}
	}
}
