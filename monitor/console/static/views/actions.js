// The form in which a person acts on an incident or a track.

import { loginAddress, post, status } from "../api.js";
import { button, choice, field, html, note, update } from "../dom.js";

const LABELS = {
  acknowledge: "Acknowledge",
  note: "Add note",
  reset: "Repaired: reset",
  rebase: "Learn afresh",
  pause: "Pause",
};
const QUESTIONS = {
  reset: "A reset ends the incident and starts the evidence afresh. Has the machine been repaired?",
  rebase: "This ends any incident, forgets the baseline, and takes what comes next as normal. Go on?",
};

/** `target` is {incident} or {track}. Returns the element, and `offer(names)`, which says which actions apply now. */
export function actionForm(target) {
  if (!status.may_act) {
    const why = !status.live ? "This is a file, so nothing can be changed." : "You can look, but not act. ";
    return {
      node: note(
        why,
        status.live && status.has_login && !status.user && html("a", { href: loginAddress() }, "Sign in"),
      ),
      offer() {},
    };
  }
  const by = html("input", { name: "by", autocomplete: "name", maxlength: 100, value: localStorage.getItem("name") });
  const causes = choice("cause", [["", "Not chosen"], ...status.causes.map((cause) => [cause, cause])]);
  const reason = html("textarea", { name: "reason", rows: 2 });
  const answer = html("p", { role: "status" });
  const buttons = Object.entries(LABELS).map(([action, label]) =>
    button(label, () => send(action), { value: action, hidden: true, class: action === "acknowledge" && "primary" }),
  );

  async function send(action) {
    if (QUESTIONS[action] && !confirm(QUESTIONS[action])) return;
    localStorage.setItem("name", by.value);
    for (const each of buttons) each.disabled = true;
    try {
      const { decision } = await post("/api/actions", {
        action,
        ...target,
        by: by.value,
        cause: causes.value,
        reason: reason.value,
      });
      update(answer, decision ? "Recorded." : "Sent. It shows here once a worker has applied it.");
      reason.value = causes.value = "";
    } catch (error) {
      update(answer, html("span", { class: "warn" }, `Not done: ${error.message}`));
    }
    for (const each of buttons) each.disabled = false;
  }

  const node = html(
    "form",
    { class: "act", onsubmit: (event) => event.preventDefault() },
    html(
      "div",
      { class: "filters" },
      !status.user && field("Your name", by),
      target.incident && field("Cause", causes),
    ),
    field("What was found or done", reason),
    html("div", { class: "buttons" }, buttons),
    answer,
  );
  return { node, offer: (names) => buttons.forEach((each) => (each.hidden = !names.includes(each.value))) };
}
