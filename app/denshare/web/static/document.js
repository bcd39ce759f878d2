// The head of a stored center or model: its name, its versions, and what can be done with it.

import { request } from "./api.js";
import { actions, heading, html, link, warning } from "./dom.js";
import { field, menu } from "./fields.js";
import { when } from "./format.js";
import { address, go } from "./routes.js";
import { action } from "./step.js";

const KINDS = {
  center: { path: "source/centers", loss: "Its cost is not refunded, and whoever has fetched it keeps it." },
  model: { path: "target/models", loss: "Its verifications go with it." },
};

/** For a download, so that no two versions share a name. */
export const fileName = ({ name, version, versions }) =>
  `${name}.v${version}.${versions.find((each) => each.version === version).created_at.slice(0, 10)}`;

export const approvedName = ({ name, version, number, from }) => `${name}.v${version}.approval-${number}.from-${from}`;

export function documentHead(kind, { name, version, versions }, ...tools) {
  const choice = menu(versions.map((each) => [each.version, `${each.version} · ${when(each.created_at)}`]));
  choice.value = version;
  choice.onchange = () => go(kind, { name, version: choice.value });
  const [newest] = versions;
  const toNewest = link(`version ${newest.version}`, address(kind, { name, version: newest.version }));
  return [
    html("div", {}, html("p", { class: "kind" }, kind), heading(name)),
    html("div", { class: "toolbar" }, actions(tools), field("Version", choice)),
    newest.version !== version && warning("This is an older version. The newest is ", toNewest, "."),
  ];
}

export function deletion(kind, { name, version }) {
  const remove = async () => {
    if (!confirm(`Delete version ${version} of ${name} for good? ${KINDS[kind].loss}`)) return;
    await request(`${KINDS[kind].path}/${encodeURIComponent(name)}`, { method: "DELETE", query: { version } });
    go("start", {}, `Version ${version} of ${name} has been deleted.`);
  };
  return action("Delete this version", remove, "danger");
}
