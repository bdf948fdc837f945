//go:build browser

package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/routelog/routelog/server/internal/servertest"
)

func TestWhoHasTheAgentAndWhatItSaved(t *testing.T) {
	n := servertest.Start(t, withClientNames(t, "127.0.0.1 checkout\n"))
	a := n.Dial()
	a.Register(masterA, 1, "orders", "refunds")
	n.Dial().Register(masterB, 1, "orders", "payments")
	servertest.DialJava(t, n.Addr, "done", "orders").StartAgent()
	servertest.DialJava(t, n.Addr, "halfway", "orders").StartAgent()
	stock := servertest.DialJava(t, n.Addr, "halfway", "orders")
	n.Dial().Lookup("payments")

	p := open(t, n.HTTPURL+"/#view=clients")
	look := func(name string) {
		for _, width := range []int64{390, 1280} {
			p.do(chromedp.EmulateViewport(width, 1300))
			p.keep(fmt.Sprint(name, "-", width))
			p.await(cutOff, "^$")
		}
	}
	p.sees("#view tbody tr", `GO 5.5.0 \S+ ago .*key:done yes .*key:halfway 1 of 2 `)
	look("clients")
	p.click(".switcher a", "No agent")
	p.sees("#view tbody tr", `^[^|]*key:halfway 1 of 2 [^|]*$`)

	_ = a.Close()
	p.click("#tabs a", "Incidents")
	p.click("#view tbody a", "")
	p.sees("[data-key=impact] p",
		`2 of 3 Java connections had the agent. By estimate, it saved 2 connections about [\d.]+m?s `)
	stock.Poll()
	p.click("#view summary", "")
	p.sees("[data-key=impact] details tbody tr",
		`key:halfway 1 of 2, saved about .*good route \| .*key:done yes, saved about `)
	look("incident")
}
