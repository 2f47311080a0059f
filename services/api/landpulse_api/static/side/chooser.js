// Choosing the layer and the function.

import { byId, choice, fill, html } from "../dom.js";
import { currentFunction, currentLayer, LAYERS, ofFunction } from "../layers.js";
import { state, update, watch } from "../state.js";

export function startChooser() {
  for (const [name, { title }] of Object.entries(LAYERS)) {
    const choose = () =>
      update({ layer: name, function: ofFunction(name) ? currentFunction() : state.function });
    byId(ofFunction(name) ? "function-layers" : "plain-layers").append(
      choice("layer", name, title, choose),
    );
  }
  watch(
    () => currentLayer().name,
    (name) => (document.querySelector(`[name=layer][value=${name}]`).checked = true),
  );
  for (const select of document.querySelectorAll("select.functions")) {
    // Whoever picks a function wants to see it.
    select.onchange = () =>
      update({ function: select.value, layer: currentLayer().function ? state.layer : "score" });
    watch(
      ({ status }) => [
        Object.entries(status.functions).map(([name, { title }]) => [name, title]),
        currentFunction(),
      ],
      ([functions, current]) => {
        fill(
          select,
          functions.map(([value, title]) => html("option", { value }, title)),
        );
        select.value = current;
        select.disabled = !current;
        for (const input of byId("function-layers").querySelectorAll("input"))
          input.disabled = !current;
      },
    );
  }
}
