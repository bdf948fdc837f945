// The stretch of time that the timeline shows, and the controls that choose it.

import {byId, el, render} from './dom.js';
import {iso} from './format.js';
import {node, now} from './node.js';
import {go, place} from './place.js';

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

const spans = [
  {name: '5s', length: 5 * second, label: '5 seconds'},
  {name: '30s', length: 30 * second, label: '30 seconds'},
  {name: '2m', length: 2 * minute, label: '2 minutes'},
  {name: '15m', length: 15 * minute, label: '15 minutes'},
  {name: '1h', length: hour, label: '1 hour'},
  {name: '6h', length: 6 * hour, label: '6 hours'},
  {name: '1d', length: day, label: '1 day'},
  {name: '7d', length: 7 * day, label: '7 days'},
  {name: '30d', length: 30 * day, label: '30 days'},
  {name: 'all', length: Infinity, label: 'All history'},
];

const spanOf = name => spans.find(span => span.name === name) ?? spanOf('1h');

export const firstTime = () => Date.parse(node.status.first.time ?? node.status.asOf);

/** Returns the value of end for a range that should end at a time, within the history that there is. */
function ending(time, length) {
  const end = Math.max(time, firstTime() + length);
  return end < now() ? iso(end) : '';
}

/** Returns the place's range. Without a fixed end it follows the present. */
export function range(here = place()) {
  const span = spanOf(here.span);
  const end = Date.parse(ending(Date.parse(here.end), span.length));
  const to = end || now();
  return {span, from: Math.max(to - span.length, firstTime()), to, live: !end};
}

/** Returns the range as the API takes it. An age, unlike a time, is the same question a moment later. */
export function rangeParams({span, from, to, live}) {
  const whole = from <= firstTime() + (live ? second : 0);
  const since = live ? span.name : iso(from);
  return {since: whole ? '' : since, until: live ? '' : iso(to)};
}

let last = {}; // what reveal saw

/**
 * Moves the range to hold the moment's time if that is new, or if the passing of time has pushed it out;
 * not if the reader has looked elsewhere. Reports whether it moved.
 */
export function reveal(time) {
  const {span, from, to, live} = range();
  const before = last;
  last = {time, outside: time < from || (time > to && !live), hash: location.hash};
  const due = time !== before.time || (!before.outside && before.hash === last.hash);
  if (!last.outside || !due) return false;
  const end = ending(time + span.length / 2, span.length);
  if (end === (place().end ?? '')) return false;
  go({end, page: place().page}, {replace: true});
  return true;
}

let centre; // of a zoom: the time of the moment, unless that is live

export function showRange(time) {
  centre = time;
  const {span, from, live} = range();
  if (byId('span').value !== span.name) byId('span').value = span.name;
  byId('earlier').setAttribute('aria-disabled', from <= firstTime());
  byId('later').setAttribute('aria-disabled', live);
}

function setSpan(span) {
  const {from, to, live} = range();
  const middle = centre ?? (live ? to : (from + to) / 2);
  go({span: span.name, end: ending(middle + span.length / 2, span.length)});
}

/** Zooms one step in (-1) or out (1). Going in skips spans that are longer than the history. */
export function zoom(direction) {
  const {span, from, to} = range();
  const next = direction > 0 ? spans[spans.indexOf(span) + 1] : spans.findLast(s => s.length < to - from);
  if (next) setSpan(next);
}

function pan(direction) {
  const {span, to} = range();
  if (span.length < Infinity) go({end: ending(to + direction * span.length / 2, span.length)});
}

render(byId('span'), spans.map(span => el('option', {value: span.name}, span.label)));
byId('span').addEventListener('change', event => setSpan(spanOf(event.target.value)));
byId('earlier').addEventListener('click', () => pan(-1));
byId('later').addEventListener('click', () => pan(1));
