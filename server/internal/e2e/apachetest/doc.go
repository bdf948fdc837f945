// Package apachetest holds routelog against Apache RocketMQ's own programs: its NameServer, brokers,
// mqadmin and clients. The tests need a JDK, Maven and promtool, so they sit behind a build tag:
//
//	go test -tags apache -timeout 40m ./server/internal/e2e/apachetest
//
// Jars are fetched once, into apache-rocketmq/VERSION under the user's cache directory.
package apachetest
