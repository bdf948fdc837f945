// The timeline: loads it, places the cursor, and turns clicks, drags and keys into moments.

import {remembering} from './api.js';
import {byId, el, empty, render} from './dom.js';
import {dayAndClock, iso, sentence, stamp} from './format.js';
import {axis, brokerLanes, extent, lanesInSight, nodeLane, outages, percent} from './lanes.js';
import {goLive} from './moment.js';
import {node, now, timelineVersion, versionOf} from './node.js';
import {bind, go, place} from './place.js';
import {firstTime, range, rangeParams, showRange} from './range.js';
import {openIncident} from './trouble.js';

const chart = byId('chart');
const overlay = byId('overlay');
const lanes = byId('lanes');
const getTimeline = remembering('timeline');
const getWrites = remembering('events');
const adminKinds = ['topic.deleted', 'perm', 'kv', 'config', 'broker.drained', 'broker.undrained'];
const clickSlack = 4; // pixels that the pointer may move in a click
const moveEvery = 150; // ms between moments while dragging; browsers limit how often the URL may change

let scale; // as drawn
let cursor; // its time; undefined while live
let comparedFrom; // the time of the diff's first moment
let drag; // the name of the place that the pointer is setting
let pressed; // where the pointer went down on a red stretch, until it has moved or gone up
let pending; // the move that waits for its turn
let timer; // until that turn
let hint = '';

/** Loads and draws the timeline. Returns it, or undefined if it could not be read. */
export async function showTimeline(here, signal) {
  const wanted = range(here);
  const params = rangeParams(wanted);
  try {
    const [timeline, writes] = await Promise.all([
      getTimeline(params, timelineVersion(params.until), signal),
      getWrites({...params, kind: adminKinds, admin: true, newest: true, limit: 200}, versionOf(params.until), signal),
    ]);
    signal.throwIfAborted();
    if (!drag) draw(wanted, timeline, writes, here.lanes); // the scale must not change under the pointer
    return timeline;
  } catch (error) {
    signal.throwIfAborted();
    scale = undefined;
    overlay.hidden = true;
    render(byId('axis'));
    render(lanes, empty(`The timeline cannot be shown. ${sentence(error.message)}`));
  }
}

function draw(wanted, timeline, writes, filter) {
  scale = {...wanted, from: timeline.truncated ? Date.parse(timeline.from.asOf) : wanted.from};
  overlay.hidden = false;
  const drawn = brokerLanes(scale, timeline, filter);
  render(byId('axis'), axis(scale, overlay.clientWidth));
  render(lanes, nodeLane(scale, timeline, node.status.node, writes.events),
    drawn.length ? drawn : empty(filter ? 'No broker matches the filter.' : 'No broker was registered in this time.'));
  render(byId('outages'), outages(scale, timeline));
  chart.style.setProperty('--scrollbar', `${lanes.offsetWidth - lanes.clientWidth}px`);
  hint = hintFor(timeline, writes);
  if (drawn.length > lanesInSight) hint = `${drawn.length} lanes, those with changes first. ${hint}`;
  if (wanted.span.length < Infinity && wanted.to - wanted.span.length < firstTime()) {
    hint = `${hint} This node has no earlier history.`;
  }
  if (!chart.matches(':hover')) readOut();
  placeCursor();
}

function hintFor(timeline, writes) {
  if (timeline.truncated) return 'Too much happened to draw it all: this is the latest part. Zoom in to see earlier parts.';
  if (writes.next) return 'Only the latest admin writes are marked. Zoom in to see earlier writes.';
  if (timeline.silencesFrom) return `Before ${dayAndClock(timeline.silencesFrom)}, a silence is drawn only if the broker expired. Zoom in to see the others.`;
  return 'Click or drag to a moment. Click a red stretch for its incident. Shift-click to compare from there.';
}

export function showCursor(time) {
  showRange(time);
  if (!drag && !pending) cursor = time;
  placeCursor();
}

/** Shades the stretch between a time and the cursor, or nothing. */
export function showCompared(time) {
  comparedFrom = time;
  placeCursor();
}

function placeCursor() {
  if (!scale) return;
  const time = cursor ?? now();
  const left = percent(scale, time);
  byId('cursor').hidden = time < scale.from || (time > scale.to && !scale.live);
  byId('cursor').style.left = `${left}%`;
  byId('compared').hidden = comparedFrom === undefined;
  byId('compared').style.cssText = extent(scale, Math.min(comparedFrom, time), Math.max(comparedFrom, time));
  chart.setAttribute('aria-valuenow', Math.round(left));
  chart.setAttribute('aria-valuetext', cursor === undefined ? 'live' : stamp(cursor));
}

function readOut(target) {
  const says = target?.dataset.says;
  render(byId('readout'), el(says ? 'span' : 'span.muted', {}, says ?? hint));
}

/** Moves the cursor at once, and the views as often as moveEvery allows. One gesture is one step for Back. */
function move(name, time, continues) {
  time = Math.round(Math.min(scale.to, Math.max(scale.from, time)));
  if (name === 'at') cursor = time;
  else comparedFrom = time;
  placeCursor();
  const changes = name === 'at' ? {at: iso(time)} : {from: iso(time), view: 'diff'};
  pending = () => go(changes, {replace: continues});
  if (!timer || !continues) flush();
}

function flush() {
  const due = pending;
  clearTimeout(timer);
  pending = undefined;
  timer = due && setTimeout(flush, moveEvery);
  due?.();
}

function timeAt({clientX}) {
  const box = overlay.getBoundingClientRect();
  return scale.from + (scale.to - scale.from) * (clientX - box.left) / box.width;
}

chart.addEventListener('pointerdown', event => {
  const box = overlay.getBoundingClientRect();
  const {seq, trouble} = event.target.dataset;
  readOut(event.target); // a finger cannot hover
  if (!scale || event.button !== 0 || event.clientX < box.left || event.clientX > box.right) return;
  if (seq) return go(event.shiftKey ? {from: seq, view: 'diff'} : {at: seq});
  drag = event.shiftKey ? 'from' : 'at';
  pressed = trouble && drag === 'at' ? {x: event.clientX, stretch: JSON.parse(trouble)} : undefined;
  chart.setPointerCapture(event.pointerId);
  move(drag, timeAt(event), false);
});
chart.addEventListener('pointermove', event => {
  if (pressed && Math.abs(event.clientX - pressed.x) <= clickSlack) return;
  pressed = undefined;
  if (drag && scale) move(drag, timeAt(event), true);
  else readOut(event.target);
});
chart.addEventListener('pointerup', () => {
  if (pressed) openIncident(pressed.stretch, cursor);
});
chart.addEventListener('pointerleave', event => {
  if (event.pointerType === 'mouse') readOut();
});
chart.addEventListener('lostpointercapture', () => {
  drag = undefined;
  pressed = undefined;
  flush();
});

chart.addEventListener('keydown', event => {
  if (!scale || event.ctrlKey || event.metaKey || event.altKey) return;
  const stride = (scale.to - scale.from) / (event.shiftKey ? 10 : 100);
  const by = distance => move('at', (cursor ?? scale.to) + distance, Boolean(place().at) && event.repeat);
  const action = {
    ArrowLeft: () => by(-stride),
    ArrowRight: () => cursor !== undefined && by(stride),
    Home: () => by(-Infinity),
    End: () => scale.live ? goLive() : by(Infinity),
    ArrowUp: () => lanes.scrollBy(0, -lanes.clientHeight / 3),
    ArrowDown: () => lanes.scrollBy(0, lanes.clientHeight / 3),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

bind(byId('lane-filter'), 'lanes');
