// Draws names where there may be no room for them, so that no two read alike.

import {el} from './dom.js';

const shortName = 12; // columns that fit even on a phone
const context = 2; // columns that are kept before a character that tells two names apart
const ellipsis = 2; // columns that an ellipsis may cover

/** Counts the columns of some characters. Chinese ones, like most others from U+1100 on, take two. */
const columns = characters => characters.reduce((sum, c) => sum + (c.codePointAt(0) < 0x1100 ? 1 : 2), 0);

function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Returns, for each of the sorted names, the positions at which it first differs from some other name. */
function forksOf(sorted) {
  const forks = sorted.map(() => new Set());
  const sharedWithNext = sorted.slice(1).map((next, i) => sharedLength(sorted[i], next));
  for (let i = 0; i < sorted.length; i++) {
    let shared = Infinity;
    for (let j = i + 1; j < sorted.length && shared > 0; j++) {
      shared = Math.min(shared, sharedWithNext[j - 1]);
      forks[i].add(shared);
      forks[j].add(shared);
    }
  }
  return forks.map(positions => [...positions].sort((a, b) => a - b));
}

/** Cuts a name's characters into pieces that each begin with what must stay in sight. The rest of a piece may be hidden. */
function piecesOf(name, forks) {
  const pieces = [{start: 0, keptUntil: 1}];
  for (const fork of forks) {
    const last = pieces.at(-1);
    let start = fork;
    while (start > 0 && columns(name.slice(start - 1, fork)) <= context) start--;
    if (columns(name.slice(last.keptUntil, start)) <= ellipsis) last.keptUntil = fork + 1;
    else pieces.push({start, keptUntil: fork + 1});
  }
  return pieces.map(({start, keptUntil}, i) => {
    const text = name.slice(start, pieces[i + 1]?.start);
    const least = columns(name.slice(start, keptUntil)) + ellipsis;
    return el('b', {style: columns(text) <= least ? 'flex: none;' : `min-width: ${least}ch;`}, text.join(''));
  });
}

/** Returns a function that draws one of the names in an element with a given tag. */
export function distinguishing(names) {
  const sorted = [...new Set(names)].sort();
  const forks = new Map(forksOf(sorted.map(name => [...name])).map((positions, i) => [sorted[i], positions]));
  return (tag, name) => {
    const pieces = columns([...name]) > shortName ? piecesOf([...name], forks.get(name)) : [];
    return pieces.length > 1 ? el(`${tag}.parted`, {}, pieces) : el(tag, {}, name);
  };
}
