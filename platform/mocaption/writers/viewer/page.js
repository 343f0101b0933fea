// The saved page: hands the chosen result to the viewer.

const takes = JSON.parse(document.getElementById("takes").textContent);
const chooser = document.getElementById("chooser");

function showChosen() {
  const take = takes[chooser.selectedIndex] ?? { id: "", error: "There are no results." };
  document.title = `${take.id} · mocaption`;
  document.getElementById("name").textContent = chooser.hidden ? take.id : "";
  document.querySelector("mocaption-viewer").take = take;
}

for (const take of takes) chooser.add(new Option("error" in take ? `${take.id} (failed)` : take.id));
chooser.hidden = takes.length < 2;
chooser.selectedIndex = Math.max(
  takes.findIndex((take) => !("error" in take)),
  0,
);
chooser.addEventListener("change", showChosen);
showChosen();
