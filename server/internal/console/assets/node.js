// The node as it is now: its status, and a version that moves only when more than a heartbeat happened.

import {get} from './api.js';
import {byId, el, render} from './dom.js';
import {count} from './format.js';

const patience = 10_000;

export const node = {status: undefined, version: 0};

export const now = () => Date.parse(node.status.asOf); // the browser's clock may be wrong

let readAt;

/** Returns the server's time at this instant, which is up to one reading later than now. */
export const instant = () => now() + performance.now() - readAt;

/** Returns a version for answers about a moment: the past changes only if the log is replaced. */
export const versionOf = at => at ? node.status.log : node.version;

export async function readNode() {
  const signal = AbortSignal.timeout(patience);
  const status = await get('status', {}, signal);
  const arrived = performance.now();
  if (await changed(node.status, status, signal)) node.version++;
  node.status = status;
  readAt = arrived;
  showHealth(status);
}

async function changed(before, after, signal) {
  if (before?.log !== after.log || before.seq > after.seq || before.unrecorded !== after.unrecorded) return true;
  if (before.seq === after.seq) return false;
  return get('events', {after: before.seq, until: after.seq, limit: 1}, signal).then(page => page.events.length > 0, () => true);
}

function showHealth({node: name, brokers, topics, problems}) {
  render(byId('node'), el('strong', {}, name), el('span.muted', {}, `now ${count(brokers, 'broker')}, ${count(topics, 'topic')}`));
  const health = byId('health');
  health.hidden = false;
  health.className = problems.length ? 'warn' : 'good';
  render(health, problems.length
    ? [el('strong', {}, `${count(problems.length, 'problem')} now`), el('span', {}, problems[0])]
    : el('strong', {}, 'This node is well now'));
  render(byId('problems'), el('h2', {}, 'Problems now'), problems.length
    ? el('ul', {}, problems.map(text => el('li', {}, text)))
    : el('p.muted', {}, 'None. The node is recording, and no registered broker is silent, wiped or without a master. Brokers that have left show on the timeline.'));
}
