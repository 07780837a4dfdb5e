document.getElementById("theme").onclick = toggleTheme;
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() === "t" && !event.ctrlKey && !event.metaKey && !event.altKey) toggleTheme();
});

// A source line stays in view just below its listing's headings, which are as tall as the method's name needs.
const headingSizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.parentElement.style.setProperty("--headings", `${target.getBoundingClientRect().height}px`);
  }
});
for (const headings of document.querySelectorAll("thead")) headingSizes.observe(headings);
