// @ts-check
// The composer: Enter sends, and chosen files are named.

import { all, on } from "./page.js";

on("keydown", ".composer textarea", HTMLTextAreaElement, (box, event) => {
  const hasKeyboard = matchMedia("(pointer: fine)").matches;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
  event.preventDefault();
  if (box.value.trim()) box.form?.requestSubmit();
});

on("change", ".composer [type=file]", HTMLInputElement, (input) => {
  const names = [...(input.files ?? [])].map((file) => file.name);
  document.getElementById("attached")?.replaceChildren(names.join(", "));
});

on("reset", ".composer", HTMLFormElement, (form) => {
  document.getElementById("attached")?.replaceChildren();
  all("textarea", HTMLTextAreaElement, form)[0]?.focus();
  scrollToEnd();
});

function scrollToEnd() {
  if (document.querySelector(".thread")) scrollTo(0, document.documentElement.scrollHeight);
}

scrollToEnd();
