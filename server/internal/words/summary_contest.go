package words

import (
	"fmt"

	"github.com/routelog/routelog/eventlog/event"
)

func summarizeContest(d *event.Contested) string {
	namesake := Broker(d.Namesake)
	switch {
	case d.Ended == event.ContestLeft:
		return fmt.Sprintf("%s has gone, and no longer claims the name of %s", namesake, Broker(d.Master))
	case d.Ended == event.ContestAdmitted:
		return namesake + " is no longer kept out"
	case d.Proven:
		return fmt.Sprintf("%s is kept out: it and %s both register, so they are two brokers",
			namesake, Broker(d.Master))
	}
	return fmt.Sprintf("%s is kept out: %s has the name", namesake, Broker(d.Master))
}
