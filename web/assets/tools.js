// @ts-check
// Tool switches. The first click is saved at once, and those made meanwhile are saved together.

import { send } from "./forms.js";
import { all, on } from "./page.js";

/** @type {Map<string, boolean>} */
const unsaved = new Map();
let saving = false;

on("change", "[role=switch]", HTMLInputElement, async (input) => {
  const form = input.form;
  unsaved.set(input.value, input.checked);
  if (saving || !form) return;
  saving = true;
  while (unsaved.size > 0) {
    const fields = new FormData();
    for (const [tool, isOn] of unsaved) fields.append(isOn ? "on" : "shown", tool);
    unsaved.clear();
    await send(form, form.action, fields);
  }
  // Back to what the gateway last reported, which undoes a switch that it refused.
  form.reset();
  saving = false;
});

on("input", "#tool-filter", HTMLInputElement, (input) => {
  const wanted = input.value.trim().toLowerCase();
  for (const row of all(".tool", HTMLElement)) {
    row.hidden = !row.textContent?.toLowerCase().includes(wanted);
  }
});
