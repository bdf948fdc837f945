package lifecycle

import (
	"fmt"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/words"
)

func summarizeContest(d *event.Contested) string {
	namesake := words.Broker(d.Namesake)
	switch {
	case d.Ended == event.ContestLeft:
		return fmt.Sprintf("%s has gone, and no longer claims the name of %s", namesake, words.Broker(d.Master))
	case d.Ended == event.ContestAdmitted:
		return namesake + " is no longer kept out"
	case d.Proven:
		return fmt.Sprintf("%s is kept out: it and %s both register, so they are two brokers",
			namesake, words.Broker(d.Master))
	}
	return fmt.Sprintf("%s is kept out: %s has the name", namesake, words.Broker(d.Master))
}
