// Draws those who look routes up. All that a caller says of itself is its own choice, and stays text.

import {el, exact} from '../dom.js';
import {count, dayAndClock, iso, lasting, number} from '../format.js';
import {link} from '../place.js';

export const callerHeadings = ['Application', 'Host', 'Client'];

export const callerKey = c => JSON.stringify([c.host, c.language, c.version, c.identity, c.zone, c.namespace]);

/** Returns the cells under callerHeadings. */
export function callerCells({application, host, language, version, identity, zone, namespace}) {
  const claims = [identity, zone && `zone ${zone}`, namespace && `namespace ${namespace}`].filter(Boolean);
  return [
    application ?? el('span.muted', {}, 'unnamed'),
    el('code', {}, host),
    [`${language} ${version}`, claims.length > 0 && el('span.muted', {}, `, ${claims.join(', ')}`)],
  ];
}

/** Says how many of some Java connections have the agent. No other client can have it. */
export function agentShare(agents, javaConnections) {
  if (javaConnections === 0) return '';
  if (agents === 0) return 'no';
  return agents < javaConnections ? `${number(agents)} of ${number(javaConnections)}` : 'yes';
}

export const callerName = ({application, host}) => application ? `${application} (${host})` : host;

/** Draws the first few names of a list, and counts the rest. */
export function some(names, total, most, draw = name => el('span', {}, name)) {
  const others = total - Math.min(names.length, most);
  return [names.slice(0, most).map(draw), others > 0 && el('span.muted', {}, `and ${count(others, 'other')}`)];
}

// The server would read a name with blanks round it as the name without them. One that was cut ends in "…".
const meansAnother = /^$|^[\s\p{Cc}\p{Cf}]|[\s\p{Cc}\p{Cf}…]$/u;

/** Draws a name that was asked for, with a link to its topic unless that would lead to another topic. */
export const topicLink = topic =>
  meansAnother.test(topic) ? el('span', {}, exact(topic)) : link({view: 'topics', topic}, exact(topic));

export const momentLink = time => link({at: iso(time)}, dayAndClock(time));

/** Says when a client last polled. Single polls are not kept, so for a past moment that may be unknown. */
export function lastPoll({lastPoll: time, connections}, asOf, past) {
  if (!time) return connections === 0 ? 'not known, hung up' : 'polling';
  const age = `${lasting(Date.parse(asOf) - Date.parse(time))} ${past ? 'before' : 'ago'}`;
  return connections === 0 ? `${age}, hung up` : age;
}
