// Unsent drafts, in localStorage under "account draft ACCOUNT WRITER FIELD". Each page writes a key of its own, so no
// tab overwrites another's text. A field shows all of its drafts, joined, and they become one when it is next changed.
"use strict";

window.storykeeperDrafts = (() => {
  const PREFIX = "account draft ";
  const page = document.querySelector('meta[name="storykeeper"]')?.dataset; // the sign-in page has none
  const writer = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const shown = new Map(); // by field: the entries whose text this page has put in it

  const accountOf = (caller) => caller.split("/")[0];
  const prefixOf = (account) => `${PREFIX}${account || "operator"} `;
  const ownPrefix = () => prefixOf(accountOf(page.caller));
  const keyOf = (by, field) => `${ownPrefix()}${by} ${field}`;

  function parsed(body) {
    try {
      const draft = JSON.parse(body);
      return typeof draft.text === "string" ? draft : { text: body };
    } catch {
      return { text: body }; // it is damaged, but may still be worth reading
    }
  }

  // An entry is a draft as it is stored. sessionStorage holds what localStorage had no room for.
  const entries = (prefix) =>
    [localStorage, sessionStorage].flatMap((storage) =>
      Object.entries(storage)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, body]) => ({ storage, key, body, field: key.split(" ").slice(4).join(" ") })),
    );

  function removeIfUnchanged({ storage, key, body }) {
    if (storage.getItem(key) === body) storage.removeItem(key);
  }

  function store(storage, key, body) {
    try {
      storage.setItem(key, body);
      return true;
    } catch {
      return false; // it is full
    }
  }

  // Returns the text and choices to show in a field, or undefined if it has no draft.
  function open(field, oldName = field) {
    const own = entries(ownPrefix()).filter((each) => each.field === field);
    const drafts = own.map(({ body }) => parsed(body)).sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
    // The first release kept only the text, with no owner and no audience.
    const old = { storage: localStorage, key: `draft ${oldName}`, body: localStorage.getItem(`draft ${oldName}`) };
    const isAdopted = Boolean(old.body);
    shown.set(field, isAdopted ? [old, ...own] : own);

    const written = drafts.filter((each) => each.text);
    const texts = [...new Set([old.body, ...written.map((each) => each.text)].filter(Boolean))];
    if (!texts.length) return drafts.at(-1); // a lock alone
    return {
      text: texts.filter((text) => !texts.some((other) => other !== text && other.startsWith(text))).join("\n\n"),
      choices: (written.at(-1) ?? drafts.at(-1))?.choices,
      was: written[0]?.was,
      choicesDiffer: new Set(written.map((each) => JSON.stringify(each.choices))).size > 1,
      isAdopted,
    };
  }

  function removeShown(field) {
    for (const entry of shown.get(field)?.filter(({ key }) => key !== keyOf(writer, field)) ?? []) {
      removeIfUnchanged(entry);
      takeovers.postMessage(entry.key);
    }
    shown.delete(field);
  }

  // A draft that `isHeld` is stored again when another tab takes it over, since it is still on screen here.
  const held = new Map(); // by key
  const takeovers = new BroadcastChannel("drafts");
  takeovers.onmessage = ({ data: key }) => held.has(key) && store(localStorage, key, held.get(key));

  function write(field, draft, isHeld) {
    const [key, body] = [keyOf(writer, field), JSON.stringify({ ...draft, at: Date.now() })];
    if (isHeld) held.set(key, body);
    if (!store(localStorage, key, body)) return void store(sessionStorage, key, body);
    sessionStorage.removeItem(key);
    removeShown(field);
  }

  function remove(field) {
    held.delete(keyOf(writer, field));
    for (const storage of [localStorage, sessionStorage]) storage.removeItem(keyOf(writer, field));
    removeShown(field);
  }

  // --- Parking on the server ---

  const PATIENCE = 10_000; // milliseconds, after which signing out goes ahead regardless
  const post = (path, value, more) =>
    fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value), ...more });

  // It asks whose session is about to end, since another tab may have signed in after this page was loaded.
  async function park() {
    if (!entries(PREFIX).length) return;
    const signal = AbortSignal.timeout(PATIENCE);
    const caller = await fetch("/web/caller", { signal });
    if (!caller.ok) return;
    const account = accountOf(await caller.text());
    const own = entries(prefixOf(account));
    if (!own.length) return;
    const drafts = own.map(({ field, body }) => ({ field, body }));
    const answer = await post("/web/drafts/park", { account, drafts }, { signal });
    const mayRemove = answer.ok ? await answer.json() : [];
    own.filter((_, place) => mayRemove[place] === true).forEach(removeIfUnchanged);
  }

  let isParking = false;
  addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.matches('[action="/sign-in"], [action="/sign-out"]')) return;
    event.preventDefault();
    if (isParking) return;
    isParking = true;
    await park().catch(() => {}); // the drafts then stay here
    isParking = false;
    form.submit();
  });

  // The server drops only those that are safely stored, and offers the rest to the next page.
  const received = JSON.parse(page?.parkedDrafts ?? "[]").filter(({ id, field, body }) => store(localStorage, keyOf(id, field), body));
  if (received.length) post("/web/drafts/received", received.map(({ id }) => id), { keepalive: true }).catch(() => {});

  const anyLeft = () => entries(PREFIX).some(({ body }) => parsed(body).text);

  return { open, write, remove, anyLeft };
})();
