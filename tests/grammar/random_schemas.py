"""Small random schemas and values over so few keys and constants that they often meet."""

from itertools import permutations, product

KEYS = ["a", "b", "ab"]
NUMBERS = [-3, -1, 0, 1, 2, 3, 4, 12, -1.5, 0.25, 0.5, 2.5]
TEXTS = ["", "a", "b", "ab", "ba", "abc", "é", 'a"', "c\\", "😀😀"]
TYPES = ["object", "object", "array", "string", "number", "integer", "boolean", "null"]
PATTERNS = ["^a", "b", r"^[ab]*(?![\s\S])", "^(?!ab)", "a[^x]"]


def random_value(rng, depth=2):
    kind = rng.random()
    if depth and kind < 0.4:
        return {key: random_value(rng, depth - 1) for key in rng.sample([*KEYS, "z"], rng.randrange(4))}
    if depth and kind < 0.55:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice([*NUMBERS, *TEXTS, True, False, None])


def random_schema(rng, depth=3, inside_value=False):
    if rng.random() < 0.07:
        return rng.random() < 0.6
    if inside_value and rng.random() < 0.08:
        return {"$ref": "#"}

    def same():
        return random_schema(rng, depth - 1, inside_value)

    def part():
        return random_schema(rng, depth - 1, True)

    def some(make):
        return [make() for _ in range(rng.randint(1, 3))]

    def keys():
        return rng.sample(KEYS, rng.randint(1, 2))

    bound = rng.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"])
    count = rng.choice(["min", "max"]) + rng.choice(["Length", "Items", "Properties"])
    leaves = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": sorted(set(rng.sample(TYPES, 2)))},
        lambda: {"const": random_value(rng)},
        lambda: {"enum": some(lambda: random_value(rng, 1))},
        lambda: {bound: rng.choice(NUMBERS)},
        lambda: {"multipleOf": rng.choice([2, 3, 0.5])},
        lambda: {count: rng.randrange(4)},
        lambda: {"pattern": rng.choice(PATTERNS)},
        lambda: {"required": keys()},
        lambda: {"dependentRequired": {rng.choice(KEYS): keys()}},
    ]
    branches = [
        lambda: {"properties": {key: part() for key in keys()}},
        lambda: {"properties": {key: part() for key in keys()}, "required": keys(), "type": "object"},
        lambda: {"patternProperties": {rng.choice(PATTERNS): part()}},
        lambda: {rng.choice(["additionalProperties", "unevaluatedProperties", "propertyNames"]): part()},
        lambda: {rng.choice(["items", "contains", "unevaluatedItems"]): part()},
        lambda: {"contains": part(), rng.choice(["minContains", "maxContains"]): rng.randrange(3)},
        lambda: {"prefixItems": some(part)},
        lambda: {"items": part(), "uniqueItems": True},
        lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): some(same)},
        lambda: {"oneOf": some(same)},
        lambda: {"not": same()},
        lambda: {"if": same(), "then": same(), "else": same()},
        lambda: {"dependentSchemas": {rng.choice(KEYS): same()}},
    ]
    makers = some(lambda: rng.choice(leaves + branches if depth else leaves))
    return {keyword: value for make in makers for keyword, value in make().items()}


def key_orders(value):
    """`value` with the keys of its objects in every order."""
    if isinstance(value, list):
        return map(list, product(*map(key_orders, value)))
    if isinstance(value, dict):
        return (
            dict(zip(keys, items, strict=True))
            for keys in permutations(value)
            for items in product(*(key_orders(value[key]) for key in keys))
        )
    return [value]
