"""Keeps a copy of a routelog node's routes, by the steps in docs/feed.md.

Usage: subscriber.py NATS_URL

After each change it prints one line of JSON: every route, by topic.
"""

import asyncio
import base64
import hashlib
import json
import sys

import nats
from nats.js import api

WRITE = 2
MEMBER_TOPICS = "rmq_sys_SYNC_BROKER_MEMBER_"


class Break(Exception):
    """The copy can no longer be trusted, and must be fetched again."""


def token(name):
    raw = name.encode()
    text = "".join(chr(b) if 0x20 < b < 0x7F and b not in b".*>=" else f"={b:02X}" for b in raw)
    return text if len(text) <= 255 else text[:237] + "==" + hashlib.sha256(raw).hexdigest()[:16].upper()


class Table:
    def __init__(self):
        self.groups, self.queues, self.extras = {}, {}, {}

    def apply(self, parts):
        chunks = b"".join(base64.b64decode(part.get("chunk", "")) for part in parts)
        for delta in parts + ([json.loads(chunks)] if chunks else []):
            for group in delta.get("groups", []):
                self.groups[group["brokerName"]] = group
                if not group["brokerAddrs"]:
                    del self.groups[group["brokerName"]]
            for change in delta.get("queues", []):
                for topic in change["topics"]:
                    entries = self.queues.setdefault(topic, {})
                    entries.update((entry["brokerName"], entry) for entry in change.get("set", []))
                    for name in change.get("removed", []):
                        entries.pop(name, None)
                    if not entries:
                        del self.queues[topic]
            for extras in delta.get("extras", []):
                self.extras[extras["topic"]] = {key: value for key, value in extras.items() if key != "topic"}

    def route(self, topic):
        route = {"queueDatas": [], "brokerDatas": [], "filterServerTable": {}, **self.extras.get(topic, {})}
        for name, entry in self.queues[topic].items():
            group = dict(self.groups[name])
            route["filterServerTable"].update(group.pop("filterServerTable", {}))
            if group.pop("acting", False) and not entry["perm"] & WRITE and not topic.startswith(MEMBER_TOPICS):
                addrs = group["brokerAddrs"] = dict(group["brokerAddrs"])
                addrs["0"] = addrs.pop(min(addrs, key=int))
            route["queueDatas"].append(entry)
            route["brokerDatas"].append(group)
        return route

    def show(self):
        print(json.dumps({topic: self.route(topic) for topic in self.queues}), flush=True)


async def ask(nc, node, what, query=None):
    body = json.dumps(query).encode() if query else b""
    reply = json.loads((await nc.request(f"routelog.{token(node)}.get.{what}", body, timeout=5)).data)
    if "error" in reply:
        raise Break(reply["error"])
    return reply


async def follow(nc):
    status = await ask(nc, "_", "status")
    node = status["node"]

    at = await ask(nc, node, "routes")
    later = [await ask(nc, node, "routes", {"seq": at["seq"], "id": at["id"], "part": n}) for n in range(2, at["parts"] + 1)]
    table = Table()
    table.apply([at] + later)
    table.show()

    config = api.ConsumerConfig(
        deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
        opt_start_seq=at["offset"] + 1,
        ack_policy=api.AckPolicy.NONE,
        inactive_threshold=30,
    )
    consumer = await nc.jetstream().pull_subscribe(f"routelog.{token(node)}.change.>", stream=status["stream"], config=config)
    parts, doubts = [], 0
    try:
        while doubts < 2:
            try:
                (message,) = await consumer.fetch(1, timeout=1)
            except asyncio.TimeoutError:
                doubts = 0 if (await ask(nc, node, "status"))["id"] == at["id"] else doubts + 1
                continue
            part, doubts = json.loads(message.data), 0
            follows = (part["log"], part["prev"], part["prevId"]) == (at["log"], at["seq"], at["id"])
            if part["kind"] == "reset" or not follows or part["part"] != len(parts) + 1:
                raise Break(f"change {part['seq']} does not follow {at['seq']}")
            parts.append(part)
            if part["part"] == part["parts"]:
                table.apply(parts)
                table.show()
                at, parts = part, []
        raise Break("the node has changes that did not arrive")
    finally:
        await consumer.unsubscribe()


async def main(url):
    nc = await nats.connect(url, max_reconnect_attempts=-1, reconnect_time_wait=0.25)
    while True:
        try:
            await follow(nc)
        except (Break, nats.errors.Error, asyncio.TimeoutError) as cause:
            print("fetching again:", repr(cause), file=sys.stderr, flush=True)
            await asyncio.sleep(0.25)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
