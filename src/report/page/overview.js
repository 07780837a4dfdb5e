// Each kind is a whole page of its own, which is made when its tab is first chosen. It keeps its view in this
// page's address, beside the tab's name.

const tabs = [["Findings"], ...JSON.parse(document.getElementById("tabs").textContent)].map(([title, page]) => ({
  title,
  page,
  address: `#${new URLSearchParams({ tab: title })}`,
  button: Object.assign(document.createElement("button"), { textContent: title }),
  panel: page === undefined ? document.getElementById("summary") : undefined,
}));

function panelOf({ title, page }) {
  const panel = page
    ? Object.assign(document.createElement("iframe"), { title, srcdoc: page })
    : Object.assign(document.createElement("p"), { textContent: "Nothing of this kind was seen." });
  panel.dataset.tab = title;
  return document.getElementById("panels").appendChild(panel);
}

function chosenTab() {
  const name = new URLSearchParams(location.hash.slice(1)).get("tab");
  return tabs.find(({ title }) => title === name) ?? tabs[0];
}

function showChosenTab() {
  const chosen = chosenTab();
  chosen.panel ??= panelOf(chosen);
  for (const tab of tabs) {
    tab.button.setAttribute("aria-selected", String(tab === chosen));
    if (tab.panel) tab.panel.hidden = tab !== chosen;
  }
}

for (const tab of tabs) {
  tab.button.setAttribute("role", "tab");
  tab.button.onclick = () => {
    chosenTab().address = location.hash;
    location.hash = tab.address;
  };
  document.querySelector("nav").append(tab.button);
}
addEventListener("hashchange", showChosenTab);
showChosenTab();
