// The moment that every view shows, and the controls that choose it.

import {get, remembering} from './api.js';
import {byId, render} from './dom.js';
import {iso, lasting, number, offset, sentence, stamp} from './format.js';
import {instant, node, now, versionOf} from './node.js';
import {go, place} from './place.js';

const brokers = remembering('brokers');

/** Returns the brokers at a position. The answer is also that position, resolved. */
export const brokersAt = (at, signal) => brokers({at}, at ? versionOf(at) : node.status.asOf, signal);

/** Says something beside the controls, until the place next changes. */
export function say(text, tone = '') {
  byId('said').className = `notice ${tone}`;
  render(byId('said'), text !== '' && text);
}

/** Adds the browser's offset to a time that has none, since the server would read it in its own zone. */
function zoned(text) {
  const [, date, time] = /^(\d{4}-\d\d-\d\d)?[T ]?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?$/i.exec(text) ?? [];
  if (!date) return time ? time + offset(now()) : text;
  const local = `${date}T${(time ?? '00:00').replace(/^\d:/, '0$&')}`;
  return Number.isNaN(Date.parse(local)) ? text : local + offset(local);
}

/** Turns what someone typed into a position that means the same later, and in another zone. */
async function pin(text) {
  if (/^(now)?$/i.test(text)) return '';
  const moment = await get('brokers', {at: zoned(text)});
  return /^\d+$/.test(text) || text.toUpperCase() === moment.id ? String(moment.seq) : iso(moment.asOf);
}

/** Makes a field set one position of the place on Enter. Returns a function that shows a text in it, unless it is being edited. */
export function positionField(input, name) {
  let shown = '', editing = false;
  const reset = () => {
    editing = false;
    if (input.value !== shown) input.value = shown;
  };
  input.addEventListener('input', () => editing = true);
  input.addEventListener('focus', () => input.select());
  input.addEventListener('blur', reset);
  input.addEventListener('keydown', async event => {
    if (event.key !== 'Enter' || !editing) return;
    try {
      go({[name]: await pin(input.value.trim())});
      say('');
      reset();
    } catch (error) {
      say(sentence(error.message), 'bad');
    }
  });
  return text => {
    shown = text;
    if (!editing) reset();
  };
}

const showAt = positionField(byId('at'), 'at');

/** Shows which moment this is. It is undefined if the place names one that the server refuses. */
export function showMoment(at, moment) {
  document.body.classList.toggle('past', Boolean(at));
  byId('live').setAttribute('aria-pressed', !at);
  byId('next').setAttribute('aria-disabled', !at);
  showAt(at && moment?.asOf ? stamp(moment.asOf) : at ?? '');
  render(byId('when'), moment && [
    at && moment.asOf ? `${lasting(now() - Date.parse(moment.asOf))} ago, ` : '',
    `event ${number(moment.seq)}`,
    moment.unrecorded && '; not recording, so routes may differ',
  ]);
}

async function findChange(params) {
  let page = await get('events', {...params, limit: 1});
  while (!page.events.length && page.next) page = await get('events', {...params, after: page.next, limit: 1});
  return page.events[0];
}

async function stepOnce(forward) {
  const {at} = place();
  if (forward && !at) return;
  const moment = await brokersAt(at);
  const onEvent = at && moment.asOf === moment.time;
  const change = await findChange(forward ? {after: moment.seq} : {newest: true, after: moment.seq + (onEvent ? 0 : 1)});
  if (!change) return say(forward ? 'Nothing has changed since.' : 'No earlier change is kept.');
  go({at: change.seq});
}

let stepping = Promise.resolve();

/** Moves to the next or the previous change. Quick presses each count. */
export function step(forward) {
  stepping = stepping.then(() => stepOnce(forward)).catch(error => say(sentence(error.message), 'bad'));
}

export const goLive = () => go({at: '', end: ''});

async function copyLink() {
  if (!place().at) go({at: iso(instant())}); // a link to "live" would show its reader something else
  try {
    await navigator.clipboard.writeText(location.href);
    say('Copied a link to this view at this moment.');
  } catch { // browsers keep the clipboard from plain HTTP
    say('The address bar now holds a link to this view at this moment. Copy it from there.');
  }
}

byId('live').addEventListener('click', () => place().at ? goLive() : go({at: iso(instant())}));
byId('previous').addEventListener('click', () => step(false));
byId('next').addEventListener('click', () => step(true));
byId('copy').addEventListener('click', copyLink);
addEventListener('hashchange', () => say(''));
