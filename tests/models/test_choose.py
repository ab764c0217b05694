import pytest

from localmem.errors import LocalmemError
from localmem.models.choose import choose_gguf

SPLIT = [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
FILES = [
    *SPLIT,
    *["m-Q4_K_M.gguf", "m-Q4_0.gguf", "m-Q4_0_4_4.gguf", "m-IQ4_XS.gguf", "m-BF16.gguf", "m.f16.gguf"],
    *["m-bf16-Q5_0.gguf", "m-Q2_K_XL.gguf", "m-UD-Q2_K_XL.gguf", "m-Q6_K-00001-of-00002.gguf"],
    *["mmproj-F16.gguf", "m-imatrix.gguf", "README.md"],
]


@pytest.mark.parametrize(
    ("file", "quant", "chosen"),
    [
        (None, None, ["m-Q4_K_M.gguf"]),
        (None, "q4_0", ["m-Q4_0.gguf"]),
        (None, "F16", ["m.f16.gguf"]),
        (None, "BF16", ["m-BF16.gguf"]),
        (None, "UD-Q2_K_XL", ["m-UD-Q2_K_XL.gguf"]),
        (None, "Q8_0", SPLIT),
        (SPLIT[1], None, SPLIT),
    ],
)
def test_choice(file, quant, chosen):
    assert choose_gguf("a/b", FILES, file, quant) == chosen


@pytest.mark.parametrize(
    ("file", "quant", "message"),
    [
        (None, "Q4_KM", "Did you mean 'Q4_K_M'"),
        (None, "Q4_K", "has no Q4_K"),
        (None, "Q2_K_XL", "several such files"),
        (None, "Q6_K", "lacks m-Q6_K-00002-of-00002.gguf"),
        ("m-Q4KM.gguf", None, "Did you mean 'm-Q4_K_M.gguf'"),
    ],
)
def test_no_other_file_is_taken_in_place_of_the_one_asked_for(file, quant, message):
    with pytest.raises(LocalmemError, match=message):
        choose_gguf("a/b", FILES, file, quant)
