"""Forgetting: make a plan, show it, carry it out."""

from localmem.memory.forgetting.plan import Item, Plan
from localmem.memory.forgetting.planning import plan_forgetting
from localmem.memory.forgetting.removal import carry_out, sole_use

__all__ = ["Item", "Plan", "carry_out", "plan_forgetting", "sole_use"]
