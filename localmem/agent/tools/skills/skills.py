"""Loading and saving skills. Only their names and descriptions are in the prompt."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from localmem.agent.language.orders import leads_to_order, without_opening
from localmem.agent.tools.permissions import Permissions
from localmem.agent.tools.skills import files
from localmem.agent.tools.skills.files import Skill, find_skills, skill_text
from localmem.agent.tools.skills.tidying import Tidying
from localmem.agent.tools.toolkit import STRING, Final, Lead, Scene, Toolkit, arguments, one_of, text
from localmem.agent.tools.workspace.editing import write
from localmem.agent.tools.workspace.folder import Folder
from localmem.errors import LocalmemError, suggest
from localmem.grammar.calls import Call
from localmem.inference.tools import Schema, Tool
from localmem.memory.store import Memory
from localmem.paths import home

SHIPPED = Path(__file__).parent
NOTHING_TO_SAVE = "I have saved no skill: I make one of the last requests that my tools carried out."

_STEP = re.compile(r"^\d+[.)] +(.+)", re.M)
_USES = re.compile(
    r"\b(?:use|run|load|follow|apply) (?:the |my |your )?(?:skill ([\w-]+)|([\w-]+) skill\b)", re.I
)
_SAVES = re.compile(
    r"\b(?:save|keep|turn|remember) (?:(?:all )?(?:this|that|it|these|those)(?: steps| procedure)?"
    r"|what (?:you|we)\b[\w'’ ]{0,30}) (?:as|into) a (?:new )?skill"
    r"(?:,? (?:called|named) (.+)|(?:,? please)?\W*$)",
    re.I,
)
_FILLERS = {"a", "about", "for", "me", "my", "now", "our", "please", "the", "this", "up", "your"}
_MAX_REQUEST = 200
_LAST_REQUESTS = 5


class Skills(Toolkit):
    """Those that are shipped, the user's in `skills` in the home, and those in `folders`."""

    has_answers = can_be_lent = False
    companions = (Tidying(),)
    declared = (
        Tool(
            "load_skill",
            "Read a skill's instructions, or a file that they name.",
            arguments("file", name=STRING, file=STRING),
        ),
        Tool(
            "save_skill",
            "Save what you have just learned to do as a skill.",
            arguments(name=STRING, description=STRING, instructions=STRING),
        ),
    )

    def __init__(
        self, permissions: Permissions | None = None, folders: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        self._permissions, self._own = permissions or Permissions(), home() / "skills"
        self._folders = [Path(folder).expanduser() for folder in folders]
        for folder in self._folders:
            if not any(folder.glob(files.FILE)) and not any(folder.glob(f"*/{files.FILE}")):
                raise LocalmemError(
                    f"{folder} has no {files.FILE}, nor have the folders in it. Check the path."
                )
        self._find()

    def brief(self, memory: Memory, is_led: bool) -> str:
        listed = [f"- {skill.name}: {skill.description}" for skill in self.skills.values()]
        return (
            ""
            if is_led
            else "\n".join(["Skills. When one fits the request, load it and follow it:", *listed])
        )

    def tools(self, scene: Scene) -> list[Tool]:
        def loading() -> Schema:
            loaded = [self.skills[name] for name in loaded_skills(scene) if name in self.skills]
            beside = (arguments(name={"const": s.name}, file={"enum": _files(s)}) for s in loaded)
            return one_of([arguments(name={"enum": list(self.skills)}), *beside])

        name = text(1, files.MAX_NAME) | {"pattern": f"^{files.NAME}$"}
        saving = arguments(name=name, description=text(1, files.MAX_DESCRIPTION), instructions=STRING)
        return self._bound(scene, load_skill=loading, save_skill=saving.copy)

    def lead(self, scene: Scene) -> Lead:
        request = scene.request
        if len(request) > _MAX_REQUEST:
            return Lead()
        if (saves := _SAVES.search(request)) and leads_to_order(request[: saves.start()]):
            if not (steps := _what_was_done(scene)):
                return Lead(otherwise=NOTHING_TO_SAVE)
            name = "-".join(re.findall("[a-z0-9]+", (saves[1] or steps[0]).casefold())[:5])[:60].strip("-")
            listed = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
            given = {"name": name or "skill", "description": " ".join(steps)[:300], "instructions": listed}
            return Lead([Call("save_skill", given)])
        wanted = [name for name in self._asked_for(request) if name not in loaded_skills(scene)]
        return Lead([Call("load_skill", {"name": name}) for name in wanted[:1]])

    def load_skill(self, scene: Scene, name: str, file: str | None = None) -> str:
        if not (skill := self.skills.get(name)):
            raise LocalmemError(f"There is no skill {name!r}. {suggest(name, self.skills)}")
        if file:
            return "\n".join(Folder(skill.folder, is_closed=False).lines(file))
        if scene.is_led:
            if missing := [tool for tool in skill.needs if tool not in scene.names and tool.islower()]:
                raise LocalmemError(
                    f"The skill {name} needs the tool {missing[0]}, which I do not have here."
                )
            scene.plan[:0] = _STEP.findall(skill.body)
        beside = ", ".join(_files(skill))
        return skill.body + f"\n\nIts folder, {skill.folder}, also has: {beside}" * bool(beside)

    def save_skill(self, scene: Scene, name: str, description: str, instructions: str) -> str:
        if not (description.strip() and instructions.strip()):
            raise LocalmemError("A skill needs a description and instructions. Give both.")
        if not re.fullmatch(files.NAME, name):
            raise LocalmemError(
                "A skill's name has only small letters, digits and single hyphens. Change it."
            )
        if name not in self.skills and len(self.skills) >= files.MAX_SKILLS:
            raise LocalmemError(f"There are {files.MAX_SKILLS} skills already. Remove some.")
        path = Path(os.path.realpath(self._own / name / files.FILE))
        new = skill_text(name, description, instructions).encode()
        write(path, name, path.read_bytes() if path.exists() else None, new, self._permissions, "skill")
        self._find()
        return Final(f"I have saved the skill {name}.")

    def _find(self) -> None:
        self.skills, self.problems = find_skills([SHIPPED, self._own, *self._folders])

    def _asked_for(self, request: str) -> list[str]:
        if (named := _USES.search(request)) and (name := (named[1] or named[2]).casefold()) in self.skills:
            return [name] * leads_to_order(request[: named.start()])
        words = _words(without_opening(request))
        return [skill.name for skill in self.skills.values() if len(words) > 1 and _is_for(words, skill)]


def loaded_skills(scene: Scene) -> list[str]:
    """In this turn if the model is led, and else in its view."""
    asked = scene.asked if scene.is_led else 0
    calls = (call for message in scene.queue if message.id > asked for call in message.calls)
    return [call["arguments"].get("name") for call in calls if call["name"] == "load_skill"]


def _is_for(order: list[str], skill: Skill) -> bool:
    """It begins as the skill's name or description does, and has only their words.

    To ask for one of the steps is not to ask for them all.
    """
    name, about, words = _words(skill.name), _words(skill.description), set(order)
    is_step = any(words <= set(_words(step)) for step in _STEP.findall(skill.body))
    is_named = order[0] in (*name[:1], *about[:1]) and not words.isdisjoint(name)
    return is_named and words <= {*name, *about} and not is_step


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS]


def _files(skill: Skill) -> list[str]:
    if not skill.folder.is_dir():
        return []
    return [name for name in Folder(skill.folder, is_closed=False).files() if name != files.FILE][:100]


def _what_was_done(scene: Scene) -> list[str]:
    """The user's last requests that tools carried out, with no other message between them."""
    turns: list[tuple[str, list[bool]]] = []
    for message in scene.queue:
        if message.role == "user":
            turns.append((" ".join(message.content.split()), []))
        elif message.role == "tool" and turns:
            turns[-1][1].append(message.name != "save_skill" and not message.content.startswith("Error: "))
    steps: list[str] = []
    for request, results in turns[-2 : -_LAST_REQUESTS - 2 : -1]:
        if not (results and all(results)) or len(request) > _MAX_REQUEST:
            break
        steps.insert(0, request)
    return steps
