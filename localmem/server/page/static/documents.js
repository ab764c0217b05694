import { announce, call, ofAgent } from "./api.js";
import { $, acting, empty, h, notify, redraw } from "./dom.js";
import { forgetButton } from "./search.js";

const row = (one) => h("article.card", {}, h("header", {}, h("h2", {}, one.name), h("span.soft"), forgetButton(`document ${one.id}`)));

export const drawDocuments = ({ documents }) =>
  redraw($("shelf"), documents.length ? documents.map(row) : empty("The agent answers from your documents, and cites them."));

async function upload(files) {
  const [path, problems] = [ofAgent("/documents"), []];
  for (const file of files) {
    notify(`Reading ${file.name}…`);
    try {
      const { name, gap } = await call("POST", `${path}?${new URLSearchParams({ file_name: file.name })}`, file);
      if (gap) problems.push(`${name}: ${gap}`);
    } catch (error) {
      problems.push(error.message);
    }
    announce("changed");
  }
  $("files").value = "";
  notify(problems.join(" ") || "Added.", problems.length > 0);
}

$("files").onchange = acting(() => upload([...$("files").files]));
