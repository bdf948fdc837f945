//go:build !unix

package main

import "runtime/debug"

// abortOnCrash keeps a panic or a fatal error from giving exit status 2, which here means wrong usage.
func abortOnCrash() { debug.SetTraceback("crash") }
