// What must happen in the browser: drafts, uploads, dialogs, focus and keys. Everything else is in Python.
"use strict";

window.storykeeper = (() => {
  const root = document.documentElement;
  const one = (selector) => document.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const composer = () => one(".composer textarea");
  const isNarrow = () => matchMedia("(max-width: 900px)").matches;

  // --- Theme ---

  root.dataset.theme = localStorage.getItem("theme") ?? "";

  function switchTheme() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
  }

  // --- Forms and drafts ---

  const drafts = window.storykeeperDrafts;

  const audience = () => one('.composer [name="audience"]');

  const choiceNames = (field) => field.dataset.draftWith?.split(" ") ?? [];

  // For the composer and for a dialog. The server refuses both until the user has chosen.
  const UNKNOWN_AUDIENCE = { audience: ["unknown"], kind: [], known_to: [] };

  const begunFrom = new WeakMap(); // by field: the saved text that its restored draft was an edit of
  const isOutdated = (field) => begunFrom.has(field) && begunFrom.get(field) !== savedValue(field);

  const DRAFTED = "[data-draft], [data-side-draft]";
  const UNSAVED = "[data-unsaved]"; // a part of a form that the server has drawn from input that is not saved
  const [CARRIED, CARRIER] = ["[data-carried]", "[data-carrier]"]; // see `carried` in forms.py
  const draftKey = (control) => control.dataset.draft ?? control.dataset.sideDraft;
  const isTick = (control) => ["checkbox", "radio"].includes(control.type);
  const shownValue = (control) => (isTick(control) ? control.checked : control.value);

  function savedValue(control) {
    if (control.options) return ([...control.options].find((each) => each.defaultSelected) ?? control.options[0])?.value;
    return isTick(control) ? control.defaultChecked : control.defaultValue;
  }

  function unfold(control) {
    for (let fold = control.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  addEventListener("invalid", ({ target }) => unfold(target), true); // or the browser refuses without a word

  const write = (control, draft) => drafts.write(draftKey(control), draft, Boolean(control.closest("dialog")));

  // A draft is stored in one piece with the controls that say who it is for, so that neither outlives the other.
  function keepDraft(field) {
    const choices = Object.fromEntries(choiceNames(field).map((name) => [name, new FormData(field.form).getAll(name)]));
    const isWorthKeeping = field.value || (field === composer() && audience().value);
    isWorthKeeping ? write(field, { text: field.value, choices, was: begunFrom.get(field) ?? field.defaultValue }) : drafts.remove(field.dataset.draft);
  }

  function setDraft(field, text) {
    field.value = text;
    keepDraft(field);
  }

  function restoreDraft(field) {
    const draft = drafts.open(field.dataset.draft, field.dataset.oldDraft);
    if (!draft) return;
    const savedText = field.defaultValue.replaceAll("\r\n", "\n").trim();
    if (savedText && draft.text.trim() === savedText) return drafts.remove(field.dataset.draft);
    const isAudienceUnknown = draft.choicesDiffer || (draft.isAdopted && field.dataset.inGroup);
    const choices = { ...draft.choices, ...(isAudienceUnknown && UNKNOWN_AUDIENCE) };
    for (const name of choiceNames(field)) if (choices[name]) restoreChoice(all(`[name="${name}"]`, field.form), choices[name]);
    field.value = draft.text;
    begunFrom.set(field, draft.was ?? "");
    showAsDraft(field);
    if (draft.isAdopted) keepDraft(field); // which makes it this account's
  }

  // Or restored text would look as if it had been saved.
  function showAsDraft(control) {
    unfold(control);
    if (control === composer() || control.form.querySelector(".draft-notice")) return;
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const notice = make("p", { className: "draft-notice", textContent: "This form holds a draft that is not saved." });
    notice.append(make("button", { type: "reset", className: "button small", textContent: "Discard the draft" }));
    control.form.prepend(notice);
  }

  // A form that names its drafts, or has a field that does, keeps its other controls too.
  // Those are not prose, so the newest wins and none are joined.
  function restoreSideDrafts(form) {
    const fields = all("[data-draft]", form);
    const [name, keptWithText] = [form.dataset.drafts ?? draftKey(fields[0]), fields.flatMap(choiceNames)];
    const controls = all(":is(input, select, textarea)[name]:not([data-draft], [type=password], [type=hidden], [type=file])", form);
    for (const control of controls.filter((each) => !(each.dataset.sideDraft || each.closest(CARRIED) || keptWithText.includes(each.name)))) {
      const place = isTick(control) ? control.value : controls.filter((each) => each.name === control.name).indexOf(control);
      control.dataset.sideDraft = `${name} with ${control.name} ${place}`;
      const draft = drafts.open(draftKey(control));
      if (draft?.value === undefined) continue;
      const isOffered = !control.options || [...control.options].some(({ value }) => value === draft.value);
      if (!isOffered || draft.value === savedValue(control)) {
        drafts.remove(draftKey(control));
        continue;
      }
      control[isTick(control) ? "checked" : "value"] = draft.value;
      begunFrom.set(control, draft.was);
      showAsDraft(control);
      if (control.matches(CARRIER)) redrawCarried(control, JSON.parse(draft.value));
    }
  }

  function keepSideDraft(control) {
    const [value, saved] = [shownValue(control), savedValue(control)];
    if (value === saved || (control.type === "radio" && !value)) return drafts.remove(draftKey(control));
    write(control, { text: "", value, was: begunFrom.get(control) ?? saved });
  }

  addEventListener("input", ({ target }) => {
    if (!target.dataset?.sideDraft) return;
    (target.type === "radio" ? all(`[name="${target.name}"]`, target.form) : [target]).forEach(keepSideDraft);
  });

  function carry(part) {
    const form = part.closest("form");
    const carrier = form.querySelector(CARRIER);
    const { [carrier.name]: _, ...values } = valuesOf(form);
    carrier.value = JSON.stringify(values);
    keepSideDraft(carrier);
  }

  const redrawCarried = (carrier, values) => carrier.dispatchEvent(new CustomEvent("redraw", { detail: { values } }));

  addEventListener("input", ({ target }) => target.closest?.(CARRIED) && carry(target));

  // A choice that is no longer offered ticks "gone", which the server refuses.
  function restoreChoice(controls, values) {
    if (controls[0] === audience()) return restoreAudience(values[0]);
    const ticked = values.map((value) => (controls.some((each) => each.value === value) ? value : "gone"));
    for (const control of controls) control.checked = ticked.includes(control.value);
  }

  function restoreAudience(value) {
    audience().value = value;
    if (value) audience().dispatchEvent(new Event("change")); // so that the server shows it
  }

  function setAudience(value) {
    audience().value = value;
    keepDraft(composer());
  }

  addEventListener("input", ({ target }) => {
    const field = target.dataset?.draft ? target : target.form?.querySelector(`[data-draft-with~="${target.name}"]`);
    if (field) keepDraft(field);
  });

  // What has been changed in each form that `keeps` it, and is not saved yet.
  const unsaved = {};
  const slotOf = (control) => (control.type === "checkbox" ? `${control.name} ${control.value}` : control.name);

  addEventListener("input", ({ target }) => {
    const name = target.form?.dataset.keeps;
    if (name && target.name) (unsaved[name] ??= new Map()).set(slotOf(target), { value: target.value, checked: target.checked });
  });

  function restoreUnsaved(control) {
    const kept = unsaved[control.form.dataset.keeps]?.get(slotOf(control));
    if (!kept) return;
    isTick(control) ? (control.checked = kept.checked && control.value === kept.value) : (control.value = kept.value);
    unfold(control);
  }

  function saved(name) {
    delete unsaved[name];
    all(`[data-keeps="${name}"]`).forEach(forgetSentDrafts);
  }

  function forgetSentDrafts(form) {
    form.querySelector(".draft-notice")?.remove();
    for (const field of all(DRAFTED, form)) {
      if (shownValue(field) === submitted.get(draftKey(field))) drafts.remove(draftKey(field));
    }
  }

  addEventListener("reset", (event) => {
    if (!confirm("Discard your changes?")) return event.preventDefault();
    delete unsaved[event.target.dataset.keeps];
    event.target.querySelector(".draft-notice")?.remove();
    for (const field of all(DRAFTED, event.target)) {
      drafts.remove(draftKey(field));
      begunFrom.delete(field);
      if (field.matches(CARRIER)) redrawCarried(field, null);
    }
  });

  const submitted = new Map(); // by draft key, which outlives a redrawn field: what was last sent
  const TYPED = "textarea, input:is(:not([type]), [type=number], [type=password])";
  const [lastSent, lastSaved] = [new WeakMap(), new WeakMap()]; // by field

  function valuesOf(form, submitter) {
    const values = {};
    for (const [name, value] of new FormData(form, submitter)) {
      if (typeof value === "string") (values[name] ??= []).push(value.replaceAll("\r\n", "\n"));
    }
    return values;
  }

  function submit(event, emit) {
    const question = event.submitter?.dataset.asks;
    // Sent while offline, it would arrive whenever the connection returned, perhaps twice.
    if ((window.did_handshake && !window.socket.connected) || (question && !confirm(question))) return;
    const fields = all(DRAFTED, event.target);
    for (const field of fields) submitted.set(draftKey(field), shownValue(field));
    for (const field of all(TYPED, event.target)) lastSent.set(field, field.value);
    emit({ "outdated drafts": fields.filter(isOutdated).map((field) => field.name), ...valuesOf(event.target, event.submitter) });
  }

  // For a dialog that stays open after it has saved.
  function savedAsSent(formId) {
    const form = document.getElementById(formId);
    if (!form) return;
    for (const field of all(TYPED, form)) lastSaved.set(field, lastSent.get(field));
    forgetSentDrafts(form);
  }

  // Whatever was typed while the message was on its way stays.
  function sent(text) {
    const typed = composer().value.trimStart();
    if (typed.startsWith(text)) setDraft(composer(), typed.slice(text.length).trimStart());
  }

  // It may have been asked for in another tab, under that tab's lock.
  function suggest(text, askedFor) {
    if (!audience().value) restoreAudience(askedFor);
    setDraft(composer(), [composer().value.trimEnd(), text].filter(Boolean).join("\n\n"));
    composer().focus();
  }

  // Escape is easily pressed, and what was typed is not easily typed again.
  const isChanged = (field) => field.value !== (lastSaved.get(field) ?? field.defaultValue.replaceAll("\r\n", "\n"));
  const isTypedIn = (dialog) => dialog.querySelector(UNSAVED) || all(TYPED, dialog).some(isChanged);
  const mayClose = (dialog) => !isTypedIn(dialog) || confirm("Discard what you typed?");
  const close = (dialog) => mayClose(dialog) && dialog.close();

  // A browser lets a page refuse only so many `cancel` events in a row, so the key must not become one.
  addEventListener("keydown", (event) => {
    const dialog = all("dialog[open]").at(-1);
    if (event.key !== "Escape" || event.isComposing || !dialog || !isTypedIn(dialog)) return;
    event.preventDefault();
    event.stopImmediatePropagation(); // or it would go on to close the drawer
    if (!event.repeat) close(dialog);
  });

  // A phone's Back has no key. When it cannot be refused, the dialog's drafts are there when it is next opened.
  addEventListener("cancel", (event) => {
    if (!event.target.matches("dialog")) return;
    if (!event.cancelable) event.target.dataset.leavesDrafts = "";
    else if (!mayClose(event.target)) event.preventDefault();
  }, true);

  let lastTicked;
  addEventListener("click", ({ target, shiftKey }) => {
    if (target.matches("dialog.menu")) target.close(); // its backdrop
    if (!target.matches("[data-run]")) return;
    const boxes = all("[data-run]");
    if (shiftKey && boxes.includes(lastTicked)) {
      const [first, last] = [boxes.indexOf(lastTicked), boxes.indexOf(target)].sort((a, b) => a - b);
      for (const box of boxes.slice(first, last + 1)) {
        box.checked = target.checked;
        box.dispatchEvent(new Event("input", { bubbles: true }));
      }
    }
    lastTicked = target;
  });

  // Send and Stop take each other's place, so a double tap's second would undo its first.
  const DOUBLE_TAP = 600; // milliseconds
  addEventListener("click", ({ target, detail }) => {
    if (!detail || !target.matches(".sends")) return;
    root.classList.add("just-pressed");
    setTimeout(() => root.classList.remove("just-pressed"), DOUBLE_TAP);
  });

  // Other scripts' marks are letters, and stay.
  const plain = (words) => words.normalize("NFKD").replace(/(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu, "").toLowerCase();

  addEventListener("input", ({ target }) => {
    if (!target.dataset?.filters) return;
    const wanted = plain(target.value).split(/\s+/);
    const items = all(target.dataset.filters, target.closest("form, dialog, .sheet"));
    const matching = new Set(items.filter((item) => wanted.every((word) => plain(item.textContent).includes(word))));
    for (const item of items) item.hidden = !(matching.has(item) || item.querySelector(":checked"));
    target.parentElement.querySelector(":scope > .no-match")?.remove();
    if (matching.size) return;
    const notice = { className: "no-match hint", role: "status", textContent: `Nothing matches “${target.value.trim()}”.` };
    target.after(Object.assign(document.createElement("p"), notice));
  });

  function offerIfMet(pick) {
    const field = pick.closest("form").elements[pick.dataset.needs];
    const typed = field.value.trim().toLocaleLowerCase();
    pick.hidden = ![...field.list.options].some((each) => each.value.toLocaleLowerCase() === typed);
    if (pick.hidden && pick.control.checked) for (const each of all("input", pick.parentElement)) each.checked = each.defaultChecked;
  }

  addEventListener("input", ({ target }) => target.form && all(`[data-needs="${target.name}"]`, target.form).forEach(offerIfMet));

  // --- Uploads ---

  async function upload(chooser, emit) {
    const files = [...chooser.files];
    const outcome = { tickets: [], failures: [] };
    chooser.value = "";
    root.classList.add("uploading");
    for (const file of files) {
      try {
        const response = await fetch(`/web/upload/?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
        const answer = await response.json();
        response.ok ? outcome.tickets.push(answer.ticket) : outcome.failures.push(`${file.name}: ${answer.error.message}`);
      } catch {
        outcome.failures.push(`${file.name} could not be sent. It may be too large.`);
      }
    }
    root.classList.remove("uploading");
    if (files.length) emit(outcome);
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // or the browser would leave the page to show the file
      const chooser = one("[data-drops]");
      root.classList.toggle("dropping", name === "dragover" && Boolean(chooser));
      if (name === "drop" && chooser) {
        chooser.files = event.dataTransfer.files;
        chooser.dispatchEvent(new Event("change"));
      }
    });
  }

  // --- Scrolling ---

  let wanted; // the number of a message to show once it has arrived

  function reveal(number) {
    wanted = number;
    if (isNarrow()) one("[data-closes-drawer]").click();
    setTimeout(showWanted, 400);
    setTimeout(() => (wanted = undefined), 5000);
  }

  function showWanted() {
    const message = wanted && one(`[data-key="message ${wanted}"]`);
    if (!message?.checkVisibility()) return;
    wanted = undefined;
    message.scrollIntoView({ block: "center" });
    dropAnchor();
    message.animate([{ background: "color-mix(in srgb, orange 22%, transparent)" }, {}], 2500);
  }

  let isHeadingDown = false;

  function toLatest() {
    isHeadingDown = Boolean(one(".later"));
    one(".scroller").scrollTop = 0; // it is laid out from the bottom
    anchor = undefined;
  }

  // The scroller measures from its bottom, so whatever changes below the reader would move the text.
  let anchor;
  const heightAboveEnd = (message) => one(".pages").getBoundingClientRect().bottom - message.getBoundingClientRect().top;

  function dropAnchor() {
    const scroller = one(".scroller");
    const { top } = scroller.getBoundingClientRect();
    const isAway = scroller.scrollTop < -40 || one(".later");
    const message = isAway && all(".message").find((each) => each.getBoundingClientRect().bottom > top);
    anchor = message && { key: message.dataset.key, height: heightAboveEnd(message) };
    root.classList.toggle("scrolled-back", scroller.scrollTop < -500);
  }

  function holdStill() {
    const message = anchor && (anchor.key ? one(`[data-key="${anchor.key}"]`) : one(".writing"));
    const moved = message ? heightAboveEnd(message) - anchor.height : 0;
    if (Math.abs(moved) > 0.5) one(".scroller").scrollTop -= moved;
    dropAnchor();
  }

  addEventListener("scroll", ({ target }) => target.matches?.(".scroller") && dropAnchor(), true);

  const onSight = () =>
    (onSight.observer ??= new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && !wanted && !isHeadingDown && entry.target.click()),
      { root: one(".scroller"), rootMargin: "1500px 0px" },
    ));

  // --- What the server draws ---

  const openFolds = new Set();
  addEventListener("toggle", ({ target }) => target.matches(".panel details") && openFolds[target.open ? "add" : "delete"](target.dataset.key), true);

  const ARRIVALS = {
    dialog: (dialog) => dialog.showModal(),
    "[data-keeps] [name]": restoreUnsaved,
    "[data-draft]": restoreDraft,
    "form:is([data-drafts], :has([data-draft]))": restoreSideDrafts,
    [UNSAVED]: carry,
    "[data-needs]": offerIfMet,
    "[data-zone]": (field) => (field.value = Intl.DateTimeFormat().resolvedOptions().timeZone),
    "[data-on-sight]": (button) => onSight().observe(button),
    ".panel details": (fold) => (fold.open ||= openFolds.has(fold.dataset.key)),
    ".composer textarea": (field) => matchMedia("(pointer: fine)").matches && field.focus(),
    ".note": (note) => (note.parentElement.scrollTop = note.offsetTop - note.parentElement.offsetTop), // the newest
    ".toast": ({ parentElement: rack }) => (rack.togglePopover(false), rack.togglePopover(true)), // above any dialog
  };
  const within = (nodes, selector) =>
    nodes.flatMap((node) => (node.matches(selector) ? [node] : []).concat(all(selector, node)));

  // A control that is drawn again, or whose dialog has closed, hands its focus to its successor.
  const identity = (control) =>
    `${control.closest("[data-key]")?.dataset.key} ${control.ariaLabel ?? (control.name || control.textContent)}`;
  let focused = [];
  addEventListener("focusin", ({ target }) => {
    if (target.matches("button, input, summary, textarea, select")) focused = [identity(target), ...focused].slice(0, 30);
  });
  addEventListener("pointerdown", () => (focused = []));

  function keepFocus() {
    if (document.activeElement !== document.body || !focused.length || !matchMedia("(pointer: fine)").matches) return;
    const controls = new Map(all("button:enabled, input, summary, textarea, select").map((each) => [identity(each), each]));
    focused.map((key) => controls.get(key)).find((each) => each?.checkVisibility())?.focus({ preventScroll: true });
  }

  new MutationObserver((changes) => {
    const elements = (kind) => changes.flatMap((change) => [...change[kind]]).filter((node) => node instanceof Element);
    const [added, removed] = [elements("addedNodes").filter((node) => node.isConnected), elements("removedNodes")];
    for (const field of within(removed, `dialog:not([data-leaves-drafts]) :is(${DRAFTED})`)) drafts.remove(draftKey(field));
    if (removed.length) for (const orphan of all(".no-match:not(.filter + *)")) orphan.remove();
    for (const [selector, arrive] of Object.entries(ARRIVALS)) new Set(within(added, selector)).forEach((each) => arrive(each));
    if (changes.some(({ target }) => target.closest?.(".scroller"))) holdStill();
    if (isHeadingDown && !one(".later")) toLatest();
    showWanted();
    if (removed.length) keepFocus();
  }).observe(root, { childList: true, subtree: true });

  // --- Keys ---

  addEventListener("keydown", (event) => {
    const { target, code, key, altKey, shiftKey, ctrlKey, metaKey } = event;
    if (event.isComposing || event.keyCode === 229) return;
    const isPlain = !(altKey || shiftKey || ctrlKey || metaKey);
    const isSending = target === composer() && isPlain && matchMedia("(pointer: fine)").matches;
    if (key === "Enter" && target.matches("textarea") && (isSending || ctrlKey || metaKey)) {
      event.preventDefault();
      if (!event.repeat) target.form.requestSubmit();
      return;
    }
    if (key === "Enter" && target.dataset.filters) event.preventDefault(); // which would send its form
    if (one("dialog[open]") || ctrlKey || metaKey || shiftKey || event.repeat) return;
    if (isPlain && key !== "Escape" && (target !== composer() || target.value)) return;
    const selectors = [`[data-shortcut="${altKey ? `Alt+${code}` : code}"]`].concat(key === "Escape" ? "[data-closes-drawer]" : []);
    const control = selectors.map((each) => all(each).at(-1)).find((each) => each && !each.closest(".hidden"));
    if (control) {
      event.preventDefault();
      control.click();
    }
  });

  // Browsers offer the clipboard only over HTTPS or on this machine.
  const copy = (text) => navigator.clipboard?.writeText(text) ?? prompt("Copy this:", text);

  function fractionAcross({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    return (clientX - left) / width;
  }

  return { switchTheme, submit, saved, savedAsSent, close, sent, suggest, setAudience, upload, reveal, toLatest, copy, fractionAcross };
})();
