// Package faulttest holds the tests that hurt the real routelog command: they kill it, damage its files,
// fill, stall and fail its disk, and step its clock. They run on Linux.
//
// The command has no hooks for this. A seccomp filter hands its system calls to the test, which lets each
// one pass, fails it, holds it, or answers it.
package faulttest
