for (const form of document.forms) {
  const cases = [...form.parentElement.querySelectorAll(".case")];
  const texts = cases.map((one) => one.textContent.toLowerCase());

  const filter = () => {
    const { model, mode, result, text } = Object.fromEntries(new FormData(form));
    const fits = (dot) =>
      ["", dot.dataset.model].includes(model) && ["", dot.className, dot.dataset[mode]].includes(result);
    cases.forEach((one, index) => {
      const dots = [...one.querySelectorAll(".dots i")];
      for (const dot of dots) dot.className = dot.dataset[mode] === "right" ? "right" : "wrong";
      one.hidden = !(dots.some(fits) && texts[index].includes(text.toLowerCase()));
    });
    form.querySelector("output").value = `${cases.filter((one) => !one.hidden).length} of ${cases.length}`;
  };

  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}
