// Builds the page. Names come from the network, so every string becomes a text node or an attribute's value.

export const byId = id => document.getElementById(id);

/** Spells out control and invisible characters, so that no name can reverse a line or pass for another. */
export const visible = text =>
  String(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, c => '\\u' + c.codePointAt(0).toString(16).padStart(4, '0'));

const present = value => value !== undefined && value !== null && value !== false;

const nodes = children =>
  children.flat(Infinity).filter(present).map(child => child instanceof Node ? child : new Text(visible(child)));

/** Makes an element from 'tag.class.class'. Attributes and children that are false or missing are left out. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (present(value)) setAttribute(element, name, value);
  }
  for (const child of nodes(children)) {
    if (needsSpace(element, child)) element.append(' ');
    element.append(child);
  }
  return element;
}

/** Reports whether a child would run into the one before it when they are copied. A margin is not copied. */
const needsSpace = (parent, child) =>
  child instanceof Element && parent.lastChild instanceof Element && (parent.matches('.names') || child.matches('.chip'));

function setAttribute(element, name, value) {
  if (name === 'style') element.style.cssText = value; // the content policy refuses the attribute
  else element.setAttribute(name, value);
}

/**
 * Gives parent these children, changing only what differs, so that a refresh keeps the reader's focus,
 * selection and scroll. Children are matched by data-key, else by order.
 */
export function render(parent, ...children) {
  const keyOf = node => node.dataset?.key;
  const wanted = nodes(children);
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const old of [...parent.childNodes].filter(keyOf)) {
    if (keys.has(keyOf(old))) keyed.set(keyOf(old), old);
    else old.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const nextUnkeyed = next && !keyOf(next) ? next : undefined;
    const old = keyOf(fresh) ? keyed.get(keyOf(fresh)) : nextUnkeyed;
    keyed.delete(keyOf(fresh));
    const node = old?.nodeName === fresh.nodeName ? update(old, fresh) : fresh;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof Text) {
    old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name); // the reader opened it
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  render(old, ...fresh.childNodes);
  return old;
}

/** Makes a table. A heading that starts with # is that of a column of numbers. */
export function table(headings, rows) {
  const labels = headings.map(text => text.replace('#', ''));
  const heads = headings.map((text, i) => el(text.startsWith('#') ? 'th.number' : 'th', {scope: 'col'}, labels[i]));
  // A narrow screen has no columns, and shows each cell with its label.
  for (const {cells} of rows) {
    [...cells].forEach((cell, i) => cell.setAttribute('data-label', labels[i]));
  }
  return el('div.scrolls', {}, el('table', {}, el('thead', {}, el('tr', {}, heads)), el('tbody', {}, rows)));
}

const longestUnbroken = 32; // characters in a cell that is kept on one line

function cellOf(content) {
  if (content?.nodeName === 'TD') return content;
  const cell = el('td', {}, content);
  if (cell.textContent.length > longestUnbroken) cell.className = 'long';
  return cell;
}

export const row = (key, ...cells) => el('tr', {'data-key': key}, cells.map(cellOf));

/** Draws a name that a caller chose. One whose spaces a page would swallow is in quotes. */
export const exact = name => /^$|^\s|\s$|\s\s/.test(name) ? el('span.exact', {}, `"${name}"`) : name;

export const chip = (tone, text) => el(`span.chip.${tone}`, {}, text);

export const empty = (...children) => el('p.empty', {}, children);

export const field = (label, type = 'search') =>
  el('input', {type, 'aria-label': label, placeholder: label, autocomplete: 'off', spellcheck: 'false'});
