// Package version says which build of routelog is running, from what the Go toolchain stamped into it.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync"
)

const module = "github.com/routelog/routelog"

// Unknown is the Version of a build that was made without Git's data, such as a test.
const Unknown = "devel"

// Build describes the running program.
type Build struct {
	// Version is a tag such as v1.2.0, a pseudo-version that ends in the commit, or Unknown.
	// It ends in +dirty if the build had changes that were not committed.
	Version   string `json:"version"`
	Commit    string `json:"commit,omitempty"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"` // such as linux/amd64
}

// String gives the build in one line, such as "v1.2.0 (go1.26.0, linux/amd64)".
func (b Build) String() string { return b.Version + " (" + b.GoVersion + ", " + b.Platform + ")" }

// Get returns the running build.
var Get = sync.OnceValue(func() Build {
	info, _ := debug.ReadBuildInfo()
	return from(cmp.Or(info, &debug.BuildInfo{}))
})

func from(info *debug.BuildInfo) Build {
	build := Build{GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info.Main.Path == module {
		build.Version = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value
			}
		}
	}
	// A program that embeds a node has a version and a commit of its own, which are not routelog's.
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			build.Version = cmp.Or(dependency.Replace, dependency).Version
		}
	}
	if build.Version == "" || build.Version == "(devel)" {
		build.Version = Unknown
	}
	return build
}
