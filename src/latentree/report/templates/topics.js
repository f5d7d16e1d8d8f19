// Search among the report's topics. Those that hold every term stay, with those above and beneath.
(() => {
  const tools = document.querySelector(".topic-tools");
  if (!tools) return;
  const MAX_OPENED = 30; // with more matches, their words stay folded
  const [input, button, status] = tools.children;
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const topics = [...document.querySelectorAll(".topic")].map((box) => ({
    box,
    names: [...box.querySelectorAll(":scope > summary :is(b bdi, .latent-name), :scope > .about .words bdi")].map((own) => [own, fold(own.textContent)]),
  }));

  function search() {
    const terms = fold(input.value).split(/[\s,]+/).filter(Boolean);
    const holds = (name) => terms.some((term) => name.includes(term));
    const found = topics.filter(({ names }) => terms.length && terms.every((term) => names.some(([, name]) => name.includes(term))));
    for (const { box, names } of topics) {
      box.hidden = terms.length > 0;
      box.open = false;
      box.classList.remove("passed");
      for (const [own, name] of names) own.classList.toggle("found", holds(name));
    }
    const matches = new Set(found.map(({ box }) => box));
    for (const box of matches) {
      box.hidden = false;
      box.open ||= matches.size <= MAX_OPENED;
      for (const beneath of box.querySelectorAll(".topic")) beneath.hidden = false;
      for (let above = box; (above = above.parentElement.closest(".topic")); ) {
        Object.assign(above, { hidden: false, open: true });
        above.classList.toggle("passed", !matches.has(above));
      }
    }
    status.textContent = terms.length ? `${found.length.toLocaleString("en")} found` : "";
  }

  input.addEventListener("input", search);
  button.addEventListener("click", () => {
    input.value = "";
    search();
  });
  tools.hidden = false;
})();
