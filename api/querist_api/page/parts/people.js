// Who can reach a session and what they have done there; inviting and removing them.

import { holder, mayInvite, mayLabel } from "../account.js";
import { call, get, post } from "../api.js";
import { ask } from "../dialog.js";
import { button, card, field, fill, h, optionsOf } from "../dom.js";
import { count, percent, time } from "../format.js";
import { form, outcome } from "../forms.js";

const ROLES = { annotator: "Label", writer: "Also review and manage" };

export function peopleCard(session) {
  const list = h("ul.entries");
  const { line, run } = outcome();
  const change = (action) => () => run(async () => (await action()) && "Done.");

  const load = () => Promise.all([get(`${session.path}/access`), get(`${session.path}/annotators`)]);

  function show([{ keys, invitations }, { annotators }]) {
    const work = new Map(
      annotators.filter(({ origin }) => origin === "person").map((each) => [each.name, each]),
    );
    const [keysOf, invitationsOf] = [keys, invitations].map((some) =>
      Map.groupBy(some, (each) => holder(each)),
    );
    const names = [...new Set([...keysOf.keys(), ...invitationsOf.keys(), ...work.keys()])].sort();
    fill(
      list,
      names.map((name) =>
        person(name, keysOf.get(name) ?? [], invitationsOf.get(name) ?? [], work.get(name)),
      ),
    );
  }

  function person(name, keys, invitations, work) {
    const facts = [
      keys.length
        ? `Has access as ${[...new Set(keys.map(({ role }) => role))].join(" and ")}`
        : !invitations.length && "No key of their own",
      work && count(work.labels, "label"),
      typeof work?.agreement === "number" && `${percent(work.agreement)} agreement`,
    ];
    const invitation = ({ id, expires }) =>
      h(
        "p.row.muted",
        `Invited; the link works until ${time(expires)}.`,
        mayInvite() &&
          button(
            "Withdraw the invitation",
            change(() => withdraw(id)),
            "link",
          ),
      );
    return h(
      "li.listed",
      h(
        "div",
        h("strong", h("bdi", name)),
        h("p.muted", facts.filter(Boolean).join(" · ")),
        invitations.map(invitation),
      ),
      button("Remove", () => run(() => remove(name, work?.labels)), "danger"),
    );
  }

  const withdraw = (id) => call("DELETE", `sign-in-links/${id}`).then(() => true);

  async function remove(name, labels) {
    const answers = labels
      ? { keep: `Remove, and keep ${count(labels, "label")}`, discard: "Remove, and discard them" }
      : { keep: "Remove" };
    const explanation = "Their sign-ins and unused links stop working for this session.";
    const answer = await ask(["Remove ", h("bdi", name), "?"], explanation, answers);
    if (!answer) return null;
    const ended = await call("DELETE", `${session.path}/annotators`, { query: { name, labels: answer } });
    if (ended.keys || ended.invitations) return "Done.";
    const { keys } = await get(`${session.path}/access`);
    const shared = keys.filter((key) => mayLabel(key) && !key.annotator).map((key) => holder(key));
    return [
      "No key was in their name, so they keep any other that they have. These can label under any name: ",
      [...new Set(shared)].map((each) => [h("bdi", each), ", "]),
      "the root key.",
    ];
  }

  session.follow(load, show);
  return card("People", list, line, mayInvite() && invitationForm(session));
}

function invitationForm(session) {
  const name = h("input", { required: true, maxlength: 200, dir: "auto" });
  const role = h("select", optionsOf(Object.entries(ROLES)));
  async function invite() {
    const permissions = { role: role.value, name: name.value, annotator: name.value, sessions: [session.id] };
    const { url, local_only } = await post("sign-in-links", {
      ...permissions,
      address: location.origin + location.pathname,
    });
    const link = h("input", { readonly: true, value: url, onfocus: () => link.select() });
    return h(
      "div.stack",
      field(["Sign-in link for ", h("bdi", name.value), ". It works once, within a day."], link),
      local_only &&
        h(
          "p.notice.warning",
          "Only this computer can open this link. To invite others, whoever runs Querist must give it a public address.",
        ),
    );
  }
  return form(
    "form.row",
    invite,
    field("Invite by name", name),
    field("They may", role),
    h("button", "Make a link"),
  );
}
