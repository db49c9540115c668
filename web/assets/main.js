// @ts-check
// Every page works without scripts. These add live updates and save reloads.

import "./chat.js";
import "./forms.js";
import "./live.js";
import "./tools.js";
import { all, on, toast } from "./page.js";

on("click", "[data-copy]", HTMLElement, async (button) => {
  const source = button.previousElementSibling;
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    toast("Copied");
  } catch {
    // The browsers inside chat apps often withhold the clipboard.
    getSelection()?.selectAllChildren(source);
    toast("Selected. Copy it from here.");
  }
});

// A sign-in leaves the dashboard by way of the provider, and ends on a page that leads back.
if (document.body.dataset.events) sessionStorage.setItem("back", location.href);
on("click", "[data-back]", HTMLAnchorElement, (link) => {
  link.href = sessionStorage.getItem("back") ?? link.href;
});

for (const form of all("form[data-automatic]", HTMLFormElement)) form.submit();
