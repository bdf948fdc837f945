package event

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Switches are the NameServer settings that change replies, under Apache's names.
type Switches struct {
	DeleteTopicWithBrokerRegistration bool  `json:"deleteTopicWithBrokerRegistration"`
	EnableAllTopicList                bool  `json:"enableAllTopicList"`
	EnableTopicList                   bool  `json:"enableTopicList"`
	NeedWaitForService                bool  `json:"needWaitForService"`
	NotifyMinBrokerIDChanged          bool  `json:"notifyMinBrokerIdChanged"`
	OrderMessageEnable                bool  `json:"orderMessageEnable"`
	ReturnOrderTopicConfigToBroker    bool  `json:"returnOrderTopicConfigToBroker"`
	SupportActingMaster               bool  `json:"supportActingMaster"`
	WaitSecondsForService             int32 `json:"waitSecondsForService"`
}

// ErrUnknownSwitch is what Set returns for a key that is not a switch.
var ErrUnknownSwitch = errors.New("not a switch")

const waitSecondsKey = "waitSecondsForService"

// DefaultSwitches returns Apache's defaults.
func DefaultSwitches() Switches {
	return Switches{
		EnableAllTopicList:             true,
		EnableTopicList:                true,
		ReturnOrderTopicConfigToBroker: true,
		WaitSecondsForService:          45,
	}
}

type toggle struct {
	key string
	on  *bool
}

func (s *Switches) toggles() []toggle {
	return []toggle{
		{"deleteTopicWithBrokerRegistration", &s.DeleteTopicWithBrokerRegistration},
		{"enableAllTopicList", &s.EnableAllTopicList},
		{"enableTopicList", &s.EnableTopicList},
		{"needWaitForService", &s.NeedWaitForService},
		{"notifyMinBrokerIdChanged", &s.NotifyMinBrokerIDChanged},
		{"orderMessageEnable", &s.OrderMessageEnable},
		{"returnOrderTopicConfigToBroker", &s.ReturnOrderTopicConfigToBroker},
		{"supportActingMaster", &s.SupportActingMaster},
	}
}

// Pairs lists every switch and its value, sorted by key.
func (s *Switches) Pairs() []Pair {
	var pairs []Pair
	for _, t := range s.toggles() {
		pairs = append(pairs, Pair{Key: t.key, Value: strconv.FormatBool(*t.on)})
	}
	return append(pairs, Pair{Key: waitSecondsKey, Value: strconv.Itoa(int(s.WaitSecondsForService))})
}

// Set changes one switch. It ignores the case of the value and spaces around it.
func (s *Switches) Set(key, value string) error {
	clean := strings.ToLower(strings.TrimSpace(value))
	if key == waitSecondsKey {
		n, err := strconv.ParseInt(clean, 10, 32)
		if err != nil || n < 0 {
			return fmt.Errorf("%s must be a number of seconds, not %q", key, value)
		}
		s.WaitSecondsForService = int32(n)
		return nil
	}
	for _, t := range s.toggles() {
		if t.key != key {
			continue
		}
		if clean != "true" && clean != "false" {
			return fmt.Errorf("%s must be true or false, not %q", key, value)
		}
		*t.on = clean == "true"
		return nil
	}
	return fmt.Errorf("%q is %w", key, ErrUnknownSwitch)
}
