// Elements. Text only ever enters the page through `append`, which never reads it as markup.

/** An element. Attributes that are null or false, and children that are null, false or "", are left out. */
export function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null && value !== false) setAttribute(node, name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

function setAttribute(node, name, value) {
  if (name === "style")
    node.style.cssText = value; // the content security policy forbids the attribute itself
  else node.setAttribute(name, value);
}

/**
 * Make a node's children equal to these, changing as little as possible, so that a live update keeps the focus, the
 * selection and the scroll position. Handlers are not copied: use it for text and links.
 */
export function update(node, ...children) {
  const wanted = [...html("div", {}, children).childNodes];
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
  wanted.forEach((child, i) => {
    const old = node.childNodes[i];
    if (!old) node.append(child);
    else if (!old.isEqualNode(child)) updateChild(old, child);
  });
}

function updateChild(old, child) {
  if (old.nodeName !== child.nodeName || !child.attributes) return old.replaceWith(child);
  for (const { name } of [...old.attributes]) if (!child.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of child.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  update(old, ...child.childNodes);
}

/** `columns` maps a heading to the function that makes a row's cell. On a narrow screen each row becomes a card. */
export function table(columns, rows, empty = "None.") {
  if (!rows.length) return html("p", { class: "empty" }, empty);
  const used = Object.entries(columns).filter(([, cell]) => cell);
  const line = (row) =>
    html(
      "tr",
      {},
      used.map(([name, cell]) => html("td", { "data-label": name }, html("div", {}, cell(row)))),
    );
  const head = html(
    "tr",
    {},
    used.map(([name]) => html("th", { scope: "col" }, name)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(line)));
}

/** Named values. Those that are null or false are left out. */
export function factList(entries, style = "facts") {
  const known = Object.entries(entries).filter(([, value]) => value != null && value !== false);
  return html(
    "dl",
    { class: style },
    known.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

export const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), children);
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);
export const note = (...children) => html("p", { class: "note" }, children);
export const small = (...children) => html("small", {}, children);
export const field = (label, input) => html("label", { class: "field" }, html("span", {}, label), input);
export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);
export const choice = (name, options) =>
  html(
    "select",
    { name },
    options.map(([value, label]) => html("option", { value }, label)),
  );

/** A name from the data. `bdi` keeps right-to-left text from reordering its neighbours. */
export const named = (text) => html("bdi", {}, text);
