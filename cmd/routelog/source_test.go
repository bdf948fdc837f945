package main

import (
	"strings"
	"testing"

	"github.com/routelog/routelog/server/history"
)

func TestAMomentSaysWhenItsTimeIsUnsure(t *testing.T) {
	for _, unsure := range []bool{false, true} {
		text := describeMoment(history.Moment{Seq: 7, TimeUnsure: unsure})
		if strings.Contains(text, "may be the wrong event") != unsure {
			t.Errorf("unsure is %v, and the text is %q", unsure, text)
		}
	}
}
