"use strict";
const filters = document.getElementById("filters");
const results = [...document.querySelectorAll(".result")];

function applyFilters() {
  const verdicts = new FormData(filters).getAll("verdict");
  const pass = document.getElementById("pass")?.value;
  const search = document.getElementById("search").value.toLowerCase();
  for (const result of results) {
    result.hidden = !verdicts.includes(result.dataset.verdict) ||
      (Boolean(pass) && result.dataset.pass !== pass) ||
      !result.firstElementChild.textContent.toLowerCase().includes(search);
  }
  const shown = results.filter(result => !result.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${results.length} shown`;
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", event => event.preventDefault());
applyFilters();
