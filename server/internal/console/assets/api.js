// Reads /v1. Paths are relative, so a proxy may serve the console under a prefix.

const tokenKey = 'routelog-token';
let token = '';
try {
  token = sessionStorage.getItem(tokenKey) ?? '';
} catch { /* storage is switched off: ask again after a reload */ }

export const hasToken = () => token !== '';

export function setToken(text) {
  token = String.fromCharCode(...new TextEncoder().encode(text)); // a header's value is bytes
  try {
    sessionStorage.setItem(tokenKey, token);
  } catch { /* as above */ }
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
  const response = await fetch(url, {signal, headers: token ? {Authorization: `Bearer ${token}`} : {}}).catch(error => {
    throw error.name === 'AbortError' ? error : new Failure(0, 'no answer from the server');
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({})); // a proxy's error is not ours
  throw new Failure(response.status, body.error ?? `the server answered with status ${response.status}`);
}

export const get = async (path, params = {}, signal) => (await request(address(path, params), signal)).json();

/** Returns a get for one path that asks again only when the question or its version differs from the last. */
export function remembering(path) {
  let last = {};
  return async (params, version, signal) => {
    const key = `${version} ${address(path, params)}`;
    if (last.key !== key) last = {key, answer: await get(path, params, signal)};
    return last.answer;
  };
}

/** Yields batches of events until the stream ends. EventSource would not do: it cannot send a token. */
export async function* follow(params, signal) {
  const response = await request(address('events/stream', params), signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read; !(read = await reader.read()).done;) {
    rest += read.value;
    if (!read.value.includes('\n')) continue; // one event can be megabytes long
    const messages = rest.split('\n\n');
    rest = messages.pop();
    yield messages.filter(m => m.startsWith('id: ')).map(m => JSON.parse(m.slice(m.indexOf('\ndata: ') + 7)));
  }
}
