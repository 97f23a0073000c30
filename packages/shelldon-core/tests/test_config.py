import pytest

from shelldon_contracts import Home, OwnerError
from shelldon_contracts.bodies.brain import Price
from shelldon_contracts.runtime.secrets import fetch_secrets
from shelldon_core.config.edit import store_secret
from shelldon_core.config.load import load_settings
from shelldon_core.config.providers import CAUTIOUS_PRICE, presets

DEN = '[providers.den]\nmodel = "m"\nbase_url = "http://127.0.0.1:9/v1"\n'


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def load(home, text, encoding="utf-8"):
    home.config.write_bytes(text.encode(encoding))
    return load_settings(home)


def test_with_no_config_the_embedded_brain_serves_under_a_cap(home):
    settings = load_settings(home)
    assert [(provider.api, provider.tiny) for provider in settings.chain] == [("embedded", True)]
    assert 0 < settings.brain.daily_cap_usd <= 1


@pytest.mark.parametrize("name", presets())
def test_a_preset_needs_only_its_name(home, name):
    settings = load(home, f'[brain]\nchain = ["{name}"]')
    (provider,) = settings.chain
    assert provider.local == (not provider.key_names) == (provider.price == Price())
    assert not settings.guessed_prices


def test_the_chain_gives_the_order_and_a_table_overrides_a_preset(home):
    settings = load(
        home, f'[brain]\nchain = ["den", "glm"]\n[providers.glm]\nmodel = "new"\nkey = "MINE"\n{DEN}'
    )
    den, glm = settings.chain
    assert (den.price, den.key_names) == (Price(), ())
    assert (glm.model, glm.key_names, glm.price) == ("new", ("MINE",), CAUTIOUS_PRICE)
    assert settings.guessed_prices == ("glm",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(home, encoding):
    text = f'[pet]\nname = "Zoë"\n{DEN}'
    assert load(home, text.replace("\n", "\r\n"), encoding) == load(home, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[brain]\nchain = [\n"glm"\n"groq"]', "line 4.*comma"),
        ("[pet]\nname = “Pip”", "line 2.*plain double quotes"),
        ("[brian]", "brian: unknown setting. Did you mean 'brain'"),
        ('chain = ["glm"]', r"chain: this belongs under \[brain\]"),
        ('[brain]\nchain = "glm"', "brain.chain: expected a list"),
        ('[brain]\nchain = ["Olama"]', "no provider 'Olama'. Did you mean 'ollama'"),
        ("[brain]\ndaily_cap_usd = -1", "brain.daily_cap_usd: expected a number >= 0"),
        ("[brain]\ndaily_cap_usd = nan", "brain.daily_cap_usd"),
        ('[pet]\ntimezone = "new york"', "Did you mean 'America/New_York'"),
        (f'{DEN}api = "antropic"', "providers.den.api.*Did you mean 'anthropic'"),
        (f'{DEN}baseurl = ""\nmodle = ""', "(?s)'base_url'.*'model'"),
        (f"{DEN}price = {{input = 1}}", "providers.den.price.output: it is missing"),
        ('[providers.den]\nmodel = "m"', "providers.den.base_url: it is missing"),
        (
            '[providers.ollama]\nbase_url = "localhost:11434"',
            "providers.ollama.base_url: this is not an address",
        ),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_file_the_place_and_the_fix(home, text, expected):
    with pytest.raises(OwnerError, match=expected) as raised:
        load(home, text)
    assert str(raised.value).startswith(str(home.config))


def test_a_key_pasted_into_the_config_is_not_repeated(home):
    with pytest.raises(OwnerError, match=r"secrets\.env") as raised:
        load(home, f'{DEN}key = "sk-abcdef0123456789"')
    assert "abcdef" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfK=a$b#c\r\n",
        b"export K='a$b#c'  \n",
        b'# note\nK = "a$b#c " # mine',
        "K=“a$b#c”\u00a0".encode(),
    ],
)
def test_a_key_reads_the_same_however_it_was_typed(home, saved):
    home.secrets.write_bytes(saved + b"\nUNASKED=1")
    assert fetch_secrets(home, ["K", "ABSENT"]) == {"K": "a$b#c"}


def test_a_bad_line_of_secrets_is_named_and_not_shown(home):
    home.secrets.write_text("A=1\n\nbare-key-with-no-name\n")
    with pytest.raises(OwnerError, match="line 3") as raised:
        fetch_secrets(home, ["A"])
    assert "bare-key" not in str(raised.value)


def test_a_stored_secret_reads_back_exactly(home):
    store_secret(home, "K", "old")
    store_secret(home, "K", "a'b\\c ${HOME} #d")
    assert fetch_secrets(home, ["K"]) == {"K": "a'b\\c ${HOME} #d"}
    assert "old" not in home.secrets.read_text()
