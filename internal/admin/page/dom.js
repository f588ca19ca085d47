// Nodes are built from names and text. No string is ever read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null && child !== "") node.append(child);
  }
  return node;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  node.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(node, attributes, children);
}

/** Makes an element from "tag.class.class", optional attributes, and children. */
export function h(selector, ...children) {
  return build((tag) => document.createElement(tag), selector, children);
}

export function svg(selector, ...children) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);
}

export const byId = (id) => document.getElementById(id);

/**
 * Gives a container new content, touching only what differs, so that focus,
 * selection and scrolling outlive a refresh. Since old nodes are kept,
 * listeners belong on containers: see onAction.
 */
export function patch(container, ...children) {
  patchChildren(container, h("div", children));
}

function patchChildren(old, wanted) {
  const wantedNodes = [...wanted.childNodes];
  while (old.childNodes.length > wantedNodes.length) old.lastChild.remove();
  wantedNodes.forEach((node, i) => (old.childNodes[i] ? patchNode(old.childNodes[i], node) : old.append(node)));
}

function patchNode(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (old.nodeName !== wanted.nodeName || old.nodeType === Node.TEXT_NODE) return old.replaceWith(wanted);
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, wanted);
}

/** Calls actions[name](value) for a click on a button with data-action=name. */
export function onAction(container, actions) {
  container.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-action]");
    if (button) actions[button.dataset.action]?.(button.value);
  });
}
