package version

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsRoutelogsOwn(t *testing.T) {
	commit := []debug.BuildSetting{{Key: "vcs.revision", Value: "5584b3a"}}
	tests := map[string]struct {
		info            debug.BuildInfo
		version, commit string
	}{
		"a release": {
			info:    debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.0"}, Settings: commit},
			version: "v1.2.0",
			commit:  "5584b3a",
		},
		"a build without Git": {
			info:    debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}},
			version: Unknown,
		},
		"a program that embeds a node": {
			info: debug.BuildInfo{
				Main:     debug.Module{Path: "example.com/shop", Version: "v9.0.0"},
				Deps:     []*debug.Module{{Path: module, Version: "v1.2.0"}},
				Settings: commit,
			},
			version: "v1.2.0",
		},
	}
	for name, test := range tests {
		got := from(&test.info)
		if got.Version != test.version || got.Commit != test.commit {
			t.Errorf("%s: got %+v, want version %q and commit %q", name, got, test.version, test.commit)
		}
	}
}
