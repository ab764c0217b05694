"""Skills: folders with a SKILL.md, whose instructions are read when they are needed."""
