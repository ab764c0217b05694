"""Toolkits without a model, and agents whose model is led."""

from dataclasses import asdict, replace

from localmem.agent.pages import Pager
from localmem.agent.tools.invoking import invoke
from localmem.agent.tools.toolkit import Scene


def scene_of(memory, request="", names=()):
    pager = Pager(200, lambda text: len(text) // 4 + 1)
    return Scene(memory, memory.record.queue(), request, pager, True, names, None, [])


def say(kit, memory, request):
    """The results of the calls that the toolkit is sure of, stored as a turn would store them."""
    record, results = memory.record, []
    record.add_message("user", request)
    for call in kit.lead(scene_of(memory, request)).calls:
        record.add_message("assistant", "", calls=[asdict(call)])
        [tool] = [tool for tool in kit.tools(scene_of(memory, request)) if tool.name == call.name]
        results.append(record.add_message("tool", invoke(tool, call)[0], name=call.name).content)
    record.add_message("assistant", "\n".join(results) or "Fine.")
    return results


def led(model, monkeypatch):
    """With nothing saved from the chat, which would take longer than all the rest."""
    monkeypatch.setattr(model, "spec", replace(model.spec, memory="guided"))
    monkeypatch.setattr("localmem.agent.guided.guide.Guide.review", lambda *_, **__: iter(()))
    monkeypatch.setitem(vars(model), "aside", model)  # a copy made now would stay scripted
    return model
