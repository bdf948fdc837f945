package remoting

// Code says what a request asks, or how a reply turned out.
type Code int32

// The requests that a NameServer answers. It sends NotifyMinBrokerID itself.
const (
	PutKV             Code = 100
	GetKV             Code = 101
	DeleteKV          Code = 102
	RegisterBroker    Code = 103
	UnregisterBroker  Code = 104
	GetRoute          Code = 105
	GetClusterInfo    Code = 106
	WipeWritePerm     Code = 205
	GetAllTopics      Code = 206
	DeleteTopic       Code = 216
	RegisterTopic     Code = 217
	GetKVList         Code = 219
	GetClusterTopics  Code = 224
	GetSystemTopics   Code = 304
	GetUnitTopics     Code = 311
	GetUnitSubTopics  Code = 312
	GetUnitSubOnly    Code = 313
	UpdateConfig      Code = 318
	GetConfig         Code = 319
	QueryDataVersion  Code = 322
	AddWritePerm      Code = 327
	GetMemberGroup    Code = 901
	BrokerHeartbeat   Code = 904
	NotifyMinBrokerID Code = 905
)

// PeerExchange is what one routelog node asks of another. Apache's NameServer answers it with NotSupported.
const PeerExchange Code = 29876

// AwaitChange is the request of routelog's Java agent. Its reply comes when a route of that connection has changed.
const AwaitChange Code = 29105

// Reply codes.
const (
	Success      Code = 0
	SystemError  Code = 1
	Busy         Code = 2
	NotSupported Code = 3
	NoPermission Code = 16
	NoTopic      Code = 17
	NotFound     Code = 22
)

// RocketMQ releases, as a header's version gives them.
const (
	Version452 int32 = 317 // also what Apache's Go client sends
	Version494 int32 = 401 // the first that is sent routes as standard JSON
	Version497 int32 = 407
	Version500 int32 = 413
	Version550 int32 = 513 // what replies carry
)

// Bits of a frame's Flag.
const (
	FlagReply  int32 = 1
	FlagOneWay int32 = 2
)

// Limits on what is read. An error that one of them causes names it.
const (
	DefaultMaxFrame = 64 << 20  // bytes of a frame, with its length prefix
	MaxHeader       = 128 << 10 // bytes of a header
	MaxName         = 1024      // bytes of a name or an address in a body

	maxFields  = 128      // extFields of one header
	maxDepth   = 32       // JSON nesting
	maxDecoded = 32 << 20 // bytes of memory that one request's body may turn into
)

// languages is indexed by the binary header's language byte.
var languages = [...]string{
	"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP",
	"GO", "PHP", "OMS", "RUST", "NODE_JS",
}

const otherLanguage = 7
