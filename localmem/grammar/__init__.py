"""JSON Schema to a small tree to GBNF."""

from localmem.grammar.compiler import CompiledSchema, compile_schema, schema_to_gbnf
from localmem.grammar.completion import shortest_completion
from localmem.grammar.errors import SchemaError, Unenforced, Unsatisfiable
from localmem.grammar.gbnf import to_gbnf

__all__ = [
    "CompiledSchema",
    "SchemaError",
    "Unenforced",
    "Unsatisfiable",
    "compile_schema",
    "schema_to_gbnf",
    "shortest_completion",
    "to_gbnf",
]
