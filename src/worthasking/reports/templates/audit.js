const findings = [...document.querySelectorAll(".finding")];
const [tool, save, status] = ["tool", "save", "status"].map((id) => document.getElementById(id));
const chosen = (finding) => finding.querySelector("input:checked");
const marks = () =>
  findings.filter(chosen).map((each) => ({ ...JSON.parse(each.dataset.mark), value_was: chosen(each).value }));

// Marks outlive a reload where the browser lets a local file store anything.
function stored(finding, value) {
  try {
    const key = `worthasking ${document.title} ${finding.dataset.mark}`;
    return value ? localStorage.setItem(key, value) : localStorage.getItem(key);
  } catch {
    return null;
  }
}

function refresh() {
  for (const each of findings) each.hidden = tool.selectedIndex > 0 && each.dataset.tool !== tool.value;
  const count = marks().length;
  status.textContent = `${findings.filter((each) => !each.hidden).length} shown, ${count} marked`;
  save.disabled = count === 0;
}

for (const finding of findings) {
  const earlier = stored(finding);
  for (const input of finding.querySelectorAll("input")) input.checked = input.value === earlier;
  finding.addEventListener("change", (event) => stored(finding, event.target.value));
}
document.addEventListener("change", refresh);
save.addEventListener("click", () => {
  const text = JSON.stringify({ format: "worthasking.marks", version: 1, marks: marks() }, null, 1);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "marks.json" }).click();
});
refresh();
