import { call } from "./api.js";
import { $, empty, h, redraw } from "./dom.js";

const table = ({ title, header, rows }) =>
  h("div.scroll", { tabIndex: 0, role: "group", ariaLabel: title },
    h("table", {},
      h("caption", {}, title),
      h("thead", {}, h("tr", {}, header.map((cell) => h("th", {}, cell)))),
      h("tbody", {}, rows.map(([name, ...cells]) => h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell))))),
    ),
  );

const card = (board) =>
  h("article.card", {},
    h("header", {}, h("h2", {}, board.suite)),
    board.cautions.map((text) => h("p.caution", {}, text)),
    board.tables.map(table),
    h("p.about", {}, board.method),
  );

export async function drawBoards() {
  const boards = await call("GET", "api/leaderboards");
  redraw($("boards"), boards.length ? boards.map(card) : empty("None yet. `localmem bench` ranks your models, and its results appear here."));
}
