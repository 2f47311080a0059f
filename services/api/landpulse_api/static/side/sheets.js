// The tabs of the controls, and the sheets that the panels become on a phone.

import { byId } from "../dom.js";
import { state, update, watch } from "../state.js";

const SWIPE = 24; // pixels

/** On a wide screen this has no effect: the panels are always whole. */
export function expand(sheet, expanded) {
  sheet.classList.toggle("expanded", expanded);
  sheet.querySelector(".handle").setAttribute("aria-expanded", expanded);
}

export function startSheets() {
  for (const sheet of document.querySelectorAll(".sheet")) {
    const handle = sheet.querySelector(".handle");
    let from = null;
    handle.onpointerdown = ({ clientY, pointerId }) => {
      from = clientY;
      handle.setPointerCapture(pointerId);
    };
    handle.onpointerup = ({ clientY }) => {
      const rise = from - clientY;
      expand(sheet, Math.abs(rise) > SWIPE ? rise > 0 : !sheet.classList.contains("expanded"));
    };
    // A click with no pointer behind it comes from the keyboard.
    handle.onclick = ({ detail }) => detail || expand(sheet, !sheet.classList.contains("expanded"));
  }
  // What lies at the foot of the map stays above the sheet, however tall that is.
  const observer = new ResizeObserver(() => {
    const sheet = byId("cell").hidden ? byId("controls") : byId("cell");
    byId("stage").style.setProperty("--sheet", `${sheet.offsetHeight}px`);
    byId("stage").style.setProperty("--masthead", `${byId("masthead").offsetHeight}px`);
  });
  for (const id of ["masthead", "controls", "cell"]) observer.observe(byId(id));
}

export function startTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const nameOf = (tab) => tab.getAttribute("aria-controls");
  const controls = byId("controls");
  tabs.forEach((tab, index) => {
    tab.onclick = () => {
      expand(controls, state.tab !== nameOf(tab) || !controls.classList.contains("expanded"));
      update({ tab: nameOf(tab) });
    };
    tab.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = step && tabs.at((index + step) % tabs.length);
      next?.focus();
      next?.click();
    };
  });
  watch(
    ({ tab }) => tab,
    (open) => {
      controls.dataset.tab = open;
      for (const tab of tabs) {
        tab.setAttribute("aria-selected", nameOf(tab) === open);
        tab.tabIndex = nameOf(tab) === open ? 0 : -1;
        byId(nameOf(tab)).hidden = nameOf(tab) !== open;
      }
    },
  );
}
