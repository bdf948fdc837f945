package main

import (
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/flagvalue"
	"github.com/routelog/routelog/server"
)

func (f *serveFlags) addClients(flags *pflag.FlagSet) {
	c := &f.Clients
	flags.BoolVar(&c.Off, "no-clients", false, "keep no record of who looks up which route")
	flags.Var(flagvalue.Duration(&c.RetainAge, server.DefaultRetainClients).ZeroIs(server.NoLimit), "retain-clients",
		"delete the record of clients that is older than this; 0 for no limit")
	flags.Var(flagvalue.Size(&c.RetainSize, server.DefaultRetainClientsSize).ZeroIs(server.NoLimit), "retain-clients-size",
		"delete the oldest record of clients when there is more than this; 0 for no limit")
	flags.StringVar(&c.NamesFile, "client-names", "", "name the applications from this `FILE`, whose lines are NETWORK NAME")
}
