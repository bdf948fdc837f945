package guardtest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// awaitOutput repeats a command until it prints a line that matches each pattern.
func awaitOutput(t *testing.T, args []string, patterns ...string) (output string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		_, output = servertest.Command(t, args...)
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
				return fmt.Errorf("no line matches %q:\n%s", pattern, output)
			}
		}
		return nil
	})
	return output
}

func TestClientsSaysWhoHasTheAgent(t *testing.T) {
	t.Parallel()
	first, second := servertest.Start(t), servertest.Start(t)
	servertest.DialJava(t, first.Addr, "done", "orders").StartAgent()
	servertest.DialJava(t, first.Addr, "halfway", "orders").StartAgent()
	servertest.DialJava(t, first.Addr, "halfway", "orders").StartAgent()
	servertest.DialJava(t, second.Addr, "halfway", "orders")
	servertest.DialJava(t, first.Addr, "stock", "orders")
	servertest.Check(t, servertest.DialJava(t, first.Addr, "gone", "orders").Close())
	servertest.Dial(t, first.Addr, remoting.Options{AccessKey: "go", Secret: "secret"}).Lookup("orders")

	both := first.HTTPURL + "," + second.HTTPURL
	awaitOutput(t, []string{"clients", "--server", both},
		`JAVA \S+ +yes .*key:done`, `JAVA \S+ +2 of 3 .*key:halfway`, `JAVA \S+ +no .*key:stock`,
		`JAVA \S+ +- .*key:gone`, `GO \S+ +- .*key:go`)

	keys := regexp.MustCompile(`key:\w+`)
	lacking := awaitOutput(t, []string{"clients", "--without-agent", "--server", both}, ` 2 of 3 .*key:halfway`)
	servertest.Equal(t, keys.FindAllString(lacking, -1), []string{"key:halfway", "key:stock"})
	lacking = awaitOutput(t, []string{"clients", "--without-agent", "--json", "--server", first.HTTPURL}, `"agents": 0`)
	servertest.Equal(t, keys.FindAllString(lacking, -1), []string{"key:stock"})
}

func TestAClientThatWasToldAtOnceIsInTheIncident(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t)
	a := n.Dial()
	a.Register(servertest.Broker("a", 0, 1), 1, "orders", "audit")
	n.Dial().Register(servertest.Broker("b", 0, 2), 1, "orders", "audit")
	servertest.DialJava(t, n.Addr, "told", "orders").StartAgent()
	stock := servertest.DialJava(t, n.Addr, "stock", "orders")
	awaitOutput(t, []string{"clients", "--server", n.HTTPURL}, ` yes .*key:told`)

	servertest.Check(t, a.Close())
	list := awaitOutput(t, []string{"incidents", "--server", n.HTTPURL},
		`^  Agent:  1 of 2 .* it saved 1 connection about`)
	id, _, _ := strings.Cut(list, " ")
	stock.Poll()
	check := func(source ...string) {
		t.Helper()
		const recovered = ` +orders +[\d.]+m?s +held a route to the lost broker until [-\d: ]+$`
		awaitOutput(t, append([]string{"incidents", id}, source...),
			`key:told +yes, saved about [\d.]+m?s`+recovered, `key:stock +no`+recovered)
	}
	check("--server", n.HTTPURL)
	n.Restart()
	check("--server", n.HTTPURL)
	n.Stop()
	check("--data-dir", n.Config.DataDir)
}
