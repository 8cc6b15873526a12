// Signing in.

import { asked, post } from "../api.js";
import { field, html, update } from "../dom.js";

/** The page that sent the user here. A link cannot name another site's. */
function nextPage() {
  const next = new URL(asked().next ?? "/", location.origin);
  return next.origin === location.origin ? next.href : "/";
}

export function show(main) {
  const answer = html("p", { class: "warn", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    post("/api/login", Object.fromEntries(new FormData(event.target))).then(
      () => location.assign(nextPage()),
      (error) => update(answer, `Not signed in: ${error.message}.`),
    );
  };
  document.title = "Sign in · line-monitor";
  main.append(
    html(
      "form",
      { class: "card act login", onsubmit },
      html("h1", {}, "Sign in"),
      field("Name", html("input", { name: "name", autocomplete: "username", required: true, autofocus: true })),
      field(
        "Password",
        html("input", { name: "password", type: "password", autocomplete: "current-password", required: true }),
      ),
      html("button", { class: "primary" }, "Sign in"),
      answer,
    ),
  );
}
