"""All of an agent's toolkits, as one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from localmem.agent.functions import DECLARED
from localmem.agent.tools.results import LongResults
from localmem.agent.tools.subagents import MAX_DEPTH, Subagents
from localmem.agent.tools.toolkit import Functions, Lead, Scene, Toolkit
from localmem.errors import LocalmemError
from localmem.inference.tools import Tool, ToolLike, read_tools
from localmem.memory.store import Memory


class Toolbox:
    """`only` narrows the toolkits that have answers. A subagent is `depth` levels down."""

    def __init__(
        self, kits: Sequence[Toolkit] = (), only: Collection[str] | None = None, depth: int = 0
    ) -> None:
        self._given, self._only, self._depth = kits, only, depth
        self._withheld = {
            tool.name for kit in kits for tool in kit.declared if only is not None and tool.name not in only
        }
        working = self._kept(tool for kit in kits if kit.has_answers for tool in kit.declared)
        ours = [tool.name for kit in kits if kit.can_be_lent for tool in self._kept(kit.declared)]
        self.has_answers, self.has_own_tools = bool(working), bool(ours)
        added = [
            *[LongResults()] * any(kit.declared and kit.has_long_results for kit in kits),
            *[Subagents(ours)] * (bool(ours) and depth < MAX_DEPTH),
        ]
        self._kits = [
            kit
            for kit in (*kits, *added)
            if kit.has_answers or not any(kit.gives_way_to(tool.name) for tool in working)
        ]
        self.declared = self._kept(tool for kit in self._kits for tool in kit.declared)
        read_tools([*DECLARED, *self.declared])  # which refuses a name that is taken
        for tool in working:
            tool.compile()

    @classmethod
    def of(cls, tools: Iterable[ToolLike | Toolkit]) -> Toolbox:
        if isinstance(tools, str) or not isinstance(tools, Iterable):
            raise LocalmemError("The tools are not a list. Pass a list of functions and toolkits.")
        given = list(tools)
        functions = read_tools(tool for tool in given if not isinstance(tool, Toolkit))
        for tool in functions:
            if tool.function is None:
                raise LocalmemError(f"The agent cannot run the tool {tool.name!r}. Pass a Python function.")
        kits = [one for kit in given if isinstance(kit, Toolkit) for one in (kit, *kit.companions)]
        return cls([Functions(functions), *kits])

    def with_callers(self, tools: Iterable[ToolLike]) -> Toolbox:
        """And tools that the caller runs."""
        theirs = Functions([replace(tool, function=None) for tool in read_tools(tools)], can_be_lent=False)
        return Toolbox([*self._given, theirs]) if theirs.declared else self

    def for_task(self, names: Collection[str]) -> Toolbox:
        kits = [kit for kit in self._given if kit.can_be_lent and any(t.name in names for t in kit.declared)]
        return Toolbox(kits, set(names) - self._withheld, self._depth + 1)

    def brief(self, memory: Memory, is_led: bool) -> list[str]:
        return list(filter(None, (kit.brief(memory, is_led) for kit in self._kits)))

    def tools(self, scene: Scene) -> list[Tool]:
        return self._kept(tool for kit in self._kits for tool in kit.tools(scene))

    def lead(self, scene: Scene) -> Lead:
        """A toolkit that is sure goes before the model's choice, and a small one before a large one."""
        leads = []
        for kit in sorted(self._kits, key=lambda kit: (not isinstance(kit, Subagents), kit.has_answers)):
            lead = kit.lead(scene)
            calls = [call for call in lead.calls if call.name not in self._withheld]
            leads.append(lead := replace(lead, calls=calls, tools=self._kept(lead.tools)))
            if lead.is_sure:
                return lead
        return Lead(tools=[tool for lead in leads for tool in lead.tools])

    def _kept(self, tools: Iterable[Tool]) -> list[Tool]:
        return [tool for tool in tools if tool.name not in self._withheld]
