// @ts-check
// Finding elements, and bringing the page up to date without disturbing the person using it.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} within
 * @returns {T[]}
 */
export function all(selector, kind, within = document) {
  return [...within.querySelectorAll(selector)].flatMap((it) => (it instanceof kind ? [it] : []));
}

/**
 * Listens on the document, so that elements which arrive later are heard too.
 * @template {keyof DocumentEventMap} K
 * @template {Element} T
 * @param {K} type
 * @param {string} selector
 * @param {new () => T} kind
 * @param {(element: T, event: DocumentEventMap[K]) => unknown} handle
 */
export function on(type, selector, kind, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof kind) handle(element, event);
  });
}

const TOAST_MILLIS = 3000;
let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const element = document.getElementById("toast");
  element?.replaceChildren(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element?.replaceChildren(), TOAST_MILLIS);
}

/** @param {string} html */
export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Takes over the `data-live` regions of a newer copy of this page.
 * @param {Document} newer
 */
export function update(newer) {
  const root = document.documentElement;
  const atEnd = root.scrollHeight - root.scrollTop - root.clientHeight < 80;
  if (newer.title) document.title = newer.title;
  for (const region of all("[data-live]", HTMLElement, newer)) {
    const current = document.getElementById(region.id);
    if (current) patch(current, region);
  }
  if (atEnd && document.querySelector(".thread")) root.scrollTop = root.scrollHeight;
}

const LOCAL_STATE = ["open", "hidden", "aria-busy"];

/**
 * Changes only what differs, which keeps focus, selection and half-typed text.
 * @param {Element} current
 * @param {Element} newer
 */
function patch(current, newer) {
  if (current.isEqualNode(newer)) return;
  for (const name of new Set([...current.getAttributeNames(), ...newer.getAttributeNames()])) {
    const value = newer.getAttribute(name);
    if (LOCAL_STATE.includes(name) || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  const kept = [...current.childNodes].filter((node) => !isOutcome(node));
  const wanted = [...newer.childNodes];
  for (const [at, node] of wanted.entries()) {
    const old = kept[at];
    if (!old) current.append(node);
    else if (old instanceof Element && node instanceof Element && same(old, node)) patch(old, node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  }
  for (const surplus of kept.slice(wanted.length)) surplus.remove();
}

/** @type {(one: Element, other: Element) => boolean} */
const same = (one, other) =>
  one.tagName === other.tagName && one.getAttribute("id") === other.getAttribute("id");

/** @type {(node: Node) => boolean} */
const isOutcome = (node) => node instanceof Element && node.classList.contains("outcome");
