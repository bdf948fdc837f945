// Package guardtest tests a whole node against callers that are malformed, slow, greedy or not allowed,
// and holds the files in docs/deploy against the real thing. It has only tests and benchmarks.
package guardtest
