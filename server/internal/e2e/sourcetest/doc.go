// Package sourcetest checks rules about the project's own source that no linter knows.
package sourcetest
