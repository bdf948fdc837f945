package event

// The field numbers below are the format on disk. Add new ones at the end; never change or reuse one.

func (v *Caller) fields(c *codec) {
	c.text(1, &v.Addr)
	c.text(2, &v.Language)
	number(c, 3, &v.Version)
	c.text(4, &v.Identity)
	c.flag(5, &v.Verified)
}

func (v *Broker) fields(c *codec) {
	c.text(1, &v.Cluster)
	c.text(2, &v.Name)
	number(c, 3, &v.ID)
	c.text(4, &v.Addr)
}

func (v *DataVersion) fields(c *codec) {
	number(c, 1, &v.Counter)
	number(c, 2, &v.StateVersion)
	number(c, 3, &v.Timestamp)
}

func (v *Lease) fields(c *codec) {
	c.text(1, &v.HAServerAddr)
	c.nested(2, &v.DataVersion)
	number(c, 3, &v.TimeoutMillis)
	c.texts(4, &v.FilterServers)
	c.text(5, &v.From)
	c.text(6, &v.Lender)
	c.time(10, &v.FirstSeen)
}

func (v *Group) fields(c *codec) {
	c.text(1, &v.Name)
	c.text(2, &v.Cluster)
	c.texts(3, &v.Clusters)
	c.text(4, &v.Zone)
	c.flag(5, &v.ActingMaster)
	c.flag(6, &v.Wiped)
}

func (v *Queues) fields(c *codec) {
	number(c, 1, &v.Read)
	number(c, 2, &v.Write)
	number(c, 3, &v.Perm)
	number(c, 4, &v.SysFlag)
	c.flag(5, &v.Ordered)
	c.flag(6, &v.OrderUnknown)
	number(c, 7, &v.Order)
	c.text(8, &v.Attributes)
}

func (v *Entry) fields(c *codec) {
	c.text(1, &v.Group)
	c.nested(2, &v.Reported)
	number(c, 3, &v.Perm)
	c.flag(4, &v.Wiped)
	c.text(5, &v.Writer)
	c.flag(6, &v.Unnamed)
	c.flag(7, &v.Withheld)
}

func (v *Mapping) fields(c *codec) {
	c.text(1, &v.Topic)
	c.text(2, &v.Group)
	c.text(3, &v.BName)
	c.text(4, &v.InfoTopic)
	c.text(5, &v.Scope)
	number(c, 6, &v.Epoch)
	number(c, 7, &v.TotalQueues)
	c.flag(8, &v.Dirty)
	repeated(c, 9, &v.Queues)
}

func (v *QueuePair) fields(c *codec) {
	number(c, 1, &v.Logical)
	number(c, 2, &v.Physical)
}

func (v *Pair) fields(c *codec) {
	c.text(1, &v.Key)
	c.text(2, &v.Value)
}

func (v *Switches) fields(c *codec) {
	c.flag(1, &v.DeleteTopicWithBrokerRegistration)
	c.flag(2, &v.EnableAllTopicList)
	c.flag(3, &v.EnableTopicList)
	c.flag(4, &v.NeedWaitForService)
	c.flag(5, &v.NotifyMinBrokerIDChanged)
	c.flag(6, &v.OrderMessageEnable)
	c.flag(7, &v.ReturnOrderTopicConfigToBroker)
	c.flag(8, &v.SupportActingMaster)
	number(c, 9, &v.WaitSecondsForService)
}

func (v *Live) fields(c *codec) {
	c.nested(1, &v.Broker)
	c.nested(2, &v.Lease)
	c.time(3, &v.LastSeen)
	c.flag(4, &v.Recovered)
}

func (v *Topic) fields(c *codec) {
	c.text(1, &v.Name)
	number(c, 2, &v.Row)
}

func (v *Namespace) fields(c *codec) {
	c.text(1, &v.Name)
	repeated(c, 2, &v.Pairs)
}

func (v *Registered) fields(c *codec) {
	c.nested(1, &v.Broker)
	number(c, 2, &v.Named)
	c.flag(3, &v.Joined)
	repeated(c, 4, &v.Replaced)
	optional(c, 5, &v.Group)
	optional(c, 6, &v.Lease)
	c.nested(7, &v.Topics)
	c.text(8, &v.Clash)
	c.flag(9, &v.Shared)
	c.text(10, &v.EndsLoan)
	repeated(c, 11, &v.LeftOut)
}

func (v *TopicChange) fields(c *codec) {
	repeated(c, 1, &v.Writes)
	c.texts(2, &v.Removed)
	repeated(c, 3, &v.Mappings)
	number(c, 4, &v.Lifted)
}

func (v *Write) fields(c *codec) {
	c.nested(1, &v.Entry)
	c.topicList(2, &v.Topics)
}

func (v *Removal) fields(c *codec) {
	c.nested(1, &v.Broker)
	c.flag(2, &v.Last)
	c.flag(3, &v.ReadOnly)
	number(c, 4, &v.Topics)
	c.time(5, &v.LastHeard)
}

func (v *Heartbeat) fields(c *codec) {
	c.nested(1, &v.Broker)
	number(c, 2, &v.Code)
}

func (v *Unregistered) fields(c *codec) {
	c.nested(1, &v.Removal)
	c.flag(2, &v.Unknown)
}

func (v *Expired) fields(c *codec) {
	c.nested(1, &v.Removal)
	number(c, 2, &v.SilentMillis)
	c.flag(3, &v.AtStart)
	c.text(4, &v.Lender)
	c.text(5, (*string)(&v.LoanEnd))
	c.nested(6, &v.Successor)
}

func (v *Closed) fields(c *codec) {
	c.text(1, (*string)(&v.Reason))
	repeated(c, 2, &v.Removed)
	repeated(c, 3, &v.Kept)
}

func (v *Refused) fields(c *codec) {
	number(c, 1, &v.Code)
	c.text(2, &v.Reason)
	c.nested(3, &v.Broker)
	c.text(4, &v.Topic)
	number(c, 5, &v.Suppressed)
	c.text(6, &v.Sitting)
}

func (v *TopicAdded) fields(c *codec) {
	c.text(1, &v.Topic)
	c.texts(2, &v.Groups)
	c.nested(3, &v.Topics)
}

func (v *TopicRemoved) fields(c *codec) {
	c.text(1, &v.Topic)
	c.text(2, &v.Cluster)
	c.texts(3, &v.Groups)
}

func (v *Retracted) fields(c *codec) {
	c.nested(1, &v.Broker)
	c.texts(2, &v.Topics)
	c.texts(3, &v.Mappings)
}

func (v *WriteWiped) fields(c *codec) {
	c.text(1, &v.Group)
	number(c, 2, &v.Topics)
	c.flag(3, &v.Unchanged)
}

func (v *WriteAdded) fields(c *codec) {
	c.text(1, &v.Group)
	number(c, 2, &v.Topics)
	c.flag(3, &v.Unchanged)
}

func (v *KeyPut) fields(c *codec) {
	c.text(1, &v.Namespace)
	c.text(2, &v.Key)
	c.text(3, &v.Value)
	optional(c, 4, &v.Repeat)
	c.flag(5, &v.Unchanged)
}

func (v *KeyDeleted) fields(c *codec) {
	c.text(1, &v.Namespace)
	c.text(2, &v.Key)
	c.flag(3, &v.Unchanged)
}

func (v *Configured) fields(c *codec) {
	repeated(c, 1, &v.Set)
	c.nested(2, &v.Switches)
	c.flag(3, &v.Unchanged)
}

func (v *Started) fields(c *codec) {
	c.text(1, &v.Node)
	c.nested(2, &v.Switches)
	c.nested(3, &v.Configured)
	c.flag(4, &v.StickyWipe)
	number(c, 5, &v.Brokers)
	number(c, 6, &v.Topics)
	number(c, 7, &v.TimeoutMillis)
}

func (v *Rebased) fields(c *codec) {
	c.text(1, (*string)(&v.Reason))
	c.text(2, &v.Detail)
	c.time(3, &v.Since)
	number(c, 4, &v.Lost)
	c.nested(5, &v.Tables)
}

func (v *Suspicion) fields(c *codec) {
	c.nested(1, &v.Broker)
	c.time(2, &v.Since)
	c.text(3, &v.Cause)
	c.text(4, (*string)(&v.Restraint))
	c.texts(5, &v.Exempt)
	c.text(6, (*string)(&v.SendFault))
}

func (v *Suspected) fields(c *codec) {
	c.nested(1, &v.Suspicion)
	c.flag(2, &v.Revised)
	number(c, 3, &v.SilentMillis)
	c.nested(4, &v.Topics)
	number(c, 5, &v.Withheld)
	number(c, 6, &v.LastWritable)
	number(c, 7, &v.Ordered)
}

func (v *Cleared) fields(c *codec) {
	c.nested(1, &v.Broker)
	c.text(2, (*string)(&v.Reason))
	number(c, 3, &v.Topics)
}

func (v *Drain) fields(c *codec) {
	c.text(1, &v.Group)
	c.time(2, &v.Since)
	c.text(3, &v.By)
	c.text(4, &v.Reason)
}

func (v *Drained) fields(c *codec) {
	c.nested(1, &v.Drain)
	number(c, 2, &v.Topics)
	c.flag(3, &v.Forced)
	c.flag(4, &v.Unchanged)
}

func (v *Undrained) fields(c *codec) {
	c.text(1, &v.Group)
	c.text(2, &v.By)
	number(c, 3, &v.Topics)
	c.flag(4, &v.ReadOnly)
}

func (v *NodePaused) fields(c *codec) {
	c.time(1, &v.From)
	c.time(2, &v.To)
}

func (v *NodeRestored) fields(c *codec) {
	c.time(1, &v.At)
	number(c, 2, &v.BackupSeq)
	c.time(3, &v.BackupTime)
}

func (v *NodeImported) fields(c *codec) { c.texts(1, &v.Files) }

func (v *NodeConfigured) fields(c *codec) { repeated(c, 1, &v.Settings) }

func (v *NodeFound) fields(c *codec) {
	c.text(1, &v.Code)
	c.text(2, &v.Subject)
	c.text(3, &v.Group)
	c.text(4, &v.Text)
	c.time(5, &v.Since)
	c.flag(6, &v.Ended)
}

func (v *Setting) fields(c *codec) {
	c.text(1, &v.Name)
	c.text(2, &v.Value)
	c.flag(3, &v.Changed)
	c.text(4, &v.Was)
}

func (*Stopped) fields(*codec) {}

func (v *Row) fields(c *codec) { c.packed(1, (*[]uint32)(v)) }
