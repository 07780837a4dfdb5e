// Light or dark: the system's choice, until the reader makes one.

function toggleTheme() {
  document.documentElement.classList.toggle("dark");
}

if (matchMedia("(prefers-color-scheme: dark)").matches) toggleTheme();

