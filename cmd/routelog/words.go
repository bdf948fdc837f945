package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// plural writes a number and its noun: 1 topic, 2 topics.
func plural(n int, noun string) string { return english.Plural(n, noun, "") }

func countLarge(n uint64, singular, plural string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), singular, plural)
}

// textIf returns text, or nothing.
func textIf(show bool, text string) string {
	if show {
		return text
	}
	return ""
}

func wholeSeconds(millis int64) string {
	return (time.Duration(millis) * time.Millisecond).Round(time.Second).String()
}

// firstFew lists the first few of total names, each of a length that leaves a table readable.
func firstFew(names []string, total int) string {
	const most = 3
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, shortName(name))
	}
	if total > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
	}
	return cmp.Or(strings.Join(shown, ", "), "-")
}

func shortName(name string) string {
	if short := fmt.Sprintf("%.64s", name); short != name {
		return short + "..."
	}
	return name
}

// someOf lists the first few names.
func someOf(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
