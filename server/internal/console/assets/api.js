// Reads /v1. Paths are relative, so a proxy may serve the console under a prefix.

import {localTimes} from './format.js';

const tokenKey = 'routelog-token';
const controlCharacter = /\p{Cc}/u; // a request cannot carry one

let token = '';
let tokenAccepted = false;
try {
  setToken(sessionStorage.getItem(tokenKey) ?? '');
} catch { /* storage is switched off: ask again after a reload */ }

export const hasToken = () => token !== '';

/** Uses a token from now on. Returns false, and changes nothing, if it could not be sent. */
export function setToken(text) {
  if (controlCharacter.test(text)) return false;
  token = text;
  tokenAccepted = false;
  return true;
}

/** Keeps the token for a reload, once the server has accepted it. */
function keepToken() {
  if (tokenAccepted || !hasToken()) return;
  tokenAccepted = true;
  try {
    sessionStorage.setItem(tokenKey, token);
  } catch { /* as above */ }
}

/** Reports whether a failure calls for another token. A proxy refuses one that is too long with 400 or 431. */
export function needsToken({status}) {
  const untried = hasToken() && !tokenAccepted;
  return status === 401 || (untried && [400, 431].includes(status));
}

function headers() {
  if (!hasToken()) return {};
  const bytes = Array.from(new TextEncoder().encode(token), byte => String.fromCharCode(byte)); // as a header's value is
  return {Authorization: `Bearer ${bytes.join('')}`};
}

/** An answer other than 200. Its status is 0 if there was no answer. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function address(path, params) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== '') query.append(name, value);
    }
  }
  return `v1/${path}?${query}`;
}

async function request(url, signal) {
  const response = await fetch(url, {signal, headers: headers()}).catch(error => {
    throw error.name === 'AbortError' ? error : new Failure(0, 'no answer from the server');
  });
  if (response.ok) {
    keepToken();
    return response;
  }
  const body = await response.json().catch(() => ({})); // a proxy's error is not ours
  throw new Failure(response.status, localTimes(body.error ?? `the server answered with status ${response.status}`));
}

export async function get(path, params = {}, signal) {
  const response = await request(address(path, params), signal);
  return response.json();
}

/** Returns a get for one path that asks again only when the question or its version differs from the last. */
export function remembering(path) {
  let last = {};
  return async (params, version, signal) => {
    const key = `${version} ${address(path, params)}`;
    if (last.key !== key) last = {key, answer: await get(path, params, signal)};
    return last.answer;
  };
}

/** Returns the first event that matches, or undefined. A page may be empty and yet not the last. */
export async function firstEvent(params, signal) {
  let page = await get('events', {...params, limit: 1}, signal);
  while (page.events.length === 0 && page.next) {
    page = await get('events', {...params, after: page.next, limit: 1}, signal);
  }
  return page.events[0];
}

/** Yields batches of events until the stream ends. EventSource would not do: it cannot send a token. */
export async function* follow(params, signal) {
  const response = await request(address('events/stream', params), signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  while (true) {
    const {done, value} = await reader.read();
    if (done) return;
    rest += value;
    if (!value.includes('\n')) continue; // one event can be megabytes long
    const messages = rest.split('\n\n');
    rest = messages.pop();
    yield messages.filter(message => message.startsWith('id: ')).map(dataOf);
  }
}

function dataOf(message) {
  const field = '\ndata: ';
  return JSON.parse(message.slice(message.indexOf(field) + field.length));
}
