package server

import "github.com/routelog/routelog/server/internal/version"

// Build describes a build of routelog.
type Build = version.Build

// Version returns the running build.
func Version() Build { return version.Get() }
