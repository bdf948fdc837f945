package migrate

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/routelog/routelog/eventlog/event"
)

var switchKeys = sync.OnceValue(func() (keys []string) {
	for _, pair := range new(event.Switches).Pairs() {
		keys = append(keys, pair.Key)
	}
	return keys
})

// honouredKeys change what a NameServer does, so a bad value for one is an error.
var honouredKeys = sync.OnceValue(func() []string {
	return append(strings.Fields(`listenPort bindAddress scanNotActiveBrokerInterval serverChannelMaxIdleTimeSeconds
		configBlackList enableControllerInNamesrv clusterTest`), switchKeys()...)
})

// tuningKeys are the other keys that Apache's NameServers 4.9.7 and 5.5.0 know.
var tuningKeys = strings.Fields(`
	rocketmqHome kvConfigPath configStorePath productEnvName
	clientRequestThreadPoolNums clientRequestThreadPoolQueueCapacity
	defaultThreadPoolNums defaultThreadPoolQueueCapacity unRegisterBrokerQueueCapacity

	serverWorkerThreads serverCallbackExecutorThreads serverSelectorThreads serverOnewaySemaphoreValue
	serverAsyncSemaphoreValue serverSocketSndBufSize serverSocketRcvBufSize serverSocketBacklog
	serverNettyWorkerGroupEnable serverPooledByteBufAllocatorEnable useEpollNativeSelector
	writeBufferHighWaterMark writeBufferLowWaterMark enableShutdownGracefully shutdownWaitTimeSeconds

	clientWorkerThreads clientCallbackExecutorThreads clientOnewaySemaphoreValue clientAsyncSemaphoreValue
	connectTimeoutMillis channelNotActiveInterval scanAvailableNameSrv isScanAvailableNameSrv
	clientChannelMaxIdleTimeSeconds clientSocketSndBufSize clientSocketRcvBufSize
	clientPooledByteBufAllocatorEnable clientCloseSocketIfTimeout useTLS socksProxyConfig
	disableCallbackExecutor disableNettyWorkerGroup maxReconnectIntervalTimeSeconds enableReconnectForGoAway`)

// advice is for a key whose job routelog does another way. It is empty if there is nothing to say.
func advice(p property) string {
	on := strings.EqualFold(p.value, "true")
	switch {
	case p.key == "kvConfigPath":
		return "kvConfigPath is only for 'routelog import': a running node keeps its KV config in the data directory"
	case p.key == "enableShutdownGracefully" && on:
		return "enableShutdownGracefully is ignored: routelog does not linger, but closes connections so that callers move on"
	case p.key == "useTLS" && on:
		return "useTLS is ignored: routelog's notices to brokers (notifyMinBrokerIdChanged) go over plain connections"
	case strings.HasPrefix(p.key, "tls."):
		return fmt.Sprintf("%q is ignored here, as it is by Apache's NameServer: see the --tls flags of 'routelog serve'",
			p.key)
	}
	return ""
}

func unknownKey(key string) string {
	// Case, dashes, dots and underscores are the usual mistakes, and should not count as distance.
	fold := func(s string) string {
		return strings.ToLower(strings.NewReplacer("_", "", "-", "", ".", "").Replace(s))
	}
	best := ""
	distance := min(len(key)/4, 4) + 1
	for _, known := range slices.Concat(honouredKeys(), tuningKeys) {
		if d := levenshtein.ComputeDistance(fold(key), fold(known)); d < distance {
			best = known
			distance = d
		}
	}
	if best == "" {
		return fmt.Sprintf("ignoring unknown key %q", key)
	}
	return fmt.Sprintf("ignoring unknown key %q; did you mean %s?", key, best)
}
