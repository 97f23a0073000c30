"""TOML that was copied from a web page or a chat."""

import pytest

from shelldon_contracts.errors import OwnerError
from shelldon_core.config.checking import read_toml


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[pet]\nname =\u00a0"Pip"\n', "line 2, column 7: .* invisible no-break space"),
        ("\u200b[pet]\n", "line 1, column 1: .* invisible zero width space"),
        ("```toml\n[pet]\n```\n", "line 1, column 1: .* Take out the lines with ```"),
        ("[pet]\nname = \u201cPip\u201d\n", "plain double quotes"),
        ("[pet]\nname =", "end of document"),
    ],
)
def test_the_error_names_what_came_along(tmp_path, text, complaint):
    (path := tmp_path / "config.toml").write_text(text, "utf-8")
    with pytest.raises(OwnerError, match=complaint):
        read_toml(path)
