"""The models and agents that are loaded. Only the worker's thread uses them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

from localmem.agent.agent import Agent
from localmem.agent.tools.reminders import Reminders
from localmem.errors import suggest
from localmem.inference.model import Model
from localmem.memory.store import Memory
from localmem.models.catalogue import ModelSpec, find_model, load_catalogue
from localmem.models.fit import demands, footprint
from localmem.models.hardware import probe_hardware
from localmem.models.pull import known_models, pulled_path
from localmem.server.problems import Problem

MAX_MODELS, MAX_AGENTS = 3, 8
_PATIENCE = timedelta(minutes=2)


class Offered:
    """The models that a request may name. None is a path, and all are on this machine."""

    def __init__(self, default: ModelSpec) -> None:
        self.default = default

    def all(self) -> dict[str, ModelSpec]:
        pulled = (spec for spec in known_models(load_catalogue()) if pulled_path(spec))
        return {public_name(spec.name): spec for spec in (self.default, *pulled)}

    def find(self, name: str | None) -> ModelSpec:
        if name in (None, "", public_name(self.default.name)):
            return self.default
        if name not in (offered := self.all()):
            hint = f"{suggest(name[:100], offered)} Others must first be pulled with `localmem pull`."
            raise Problem(404, f"There is no model {name[:100]!r} here. {hint}", "model_not_found")
        return offered[name]


def public_name(name: str) -> str:
    return Path(name).stem if Path(name).is_absolute() else name


class Residents:
    def __init__(self, default: ModelSpec) -> None:
        self._default = default
        self._models: dict[str, Model] = {}  # in both, the last used is last
        self._agents: dict[str, Agent] = {}
        self._latest, self.has_met_agent = "", False

    def take_latest(self) -> Agent | None:
        """The agent that the last job used, once. After any other job, its prompt would evict that job's."""
        agent, self._latest = self._agents.get(self._latest), ""
        return agent

    def model(self, spec: ModelSpec) -> Model:
        self._latest = ""
        if not (model := self._models.pop(spec.name, None)):
            while self._models and (len(self._models) >= MAX_MODELS or not _fits(spec)):
                self._unload(next(iter(self._models)))
            model = Model(spec)
        self._models[spec.name] = model
        return model

    @contextmanager
    def agent(self, name: str) -> Iterator[Agent]:
        """With its model loaded. It stays open if it has been talked to, and no other chat can have it."""
        agent = self._agents.pop(name, None) or self._open(name)
        self.has_met_agent = True
        try:
            self.model(agent.model.spec)
            yield agent
        finally:
            agent.end_turn()
            if agent.memory.is_claimed:
                self._agents[name], self._latest = agent, name
            else:
                agent.close()
            self.release(*list(self._agents)[:-MAX_AGENTS])

    def wake(self, name: str) -> None:
        """Gives the reminders that are due. An agent that was not open is left free for a terminal."""
        with nullcontext(self._agents[name]) if name in self._agents else self._open(name) as agent:
            while agent.is_due:
                # It would end the turn that waits for a client's result, which would then be refused.
                if agent.requested and datetime.now(UTC) - agent.reminders[0].due < _PATIENCE:
                    break
                list(agent.stream_due())

    def release(self, *names: str) -> None:
        for name in [name for name in self._agents if name.casefold() in map(str.casefold, names)]:
            self._agents.pop(name).close()

    def release_all(self) -> None:
        self.release(*self._agents)

    def discard_prompts(self) -> None:
        for model in self._models.values():
            model.discard_prompts()

    def close(self) -> None:
        self.release_all()
        for name in list(self._models):
            self._unload(name)

    def _open(self, name: str) -> Agent:
        return Agent(Memory.open(name), None, [Reminders()], self._lend)

    def _lend(self, name: str | Path | None) -> Model:
        return self.model(self._default if name is None else find_model(name))

    def _unload(self, name: str) -> None:
        self.release(*(agent.name for agent in self._agents.values() if agent.model is self._models[name]))
        self._models.pop(name).close()


def _fits(spec: ModelSpec) -> bool:
    need = footprint(spec)
    return need is not None and all(demand.fits for demand in demands(spec, need, probe_hardware()))
