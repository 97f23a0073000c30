"""A key goes to its provider and nowhere else."""

import pytest

from shelldon_contracts import Completion
from shelldon_contracts.bodies.brain import BrainHealth, BrokerSettings
from shelldon_contracts.testing import Reply

KEY = "den-0123456789"


def test_a_job_straight_after_the_settings_has_its_key_and_no_other_provider_does(core, serve, api):
    (other, one), (_, two) = serve(api, "one"), serve(api, "two", KEY, key_names=("UNSET", "DEN_KEY"))
    core.home.secrets.write_text(f"DEN_KEY={KEY}\n")
    other.default = Reply(status=500)
    core.send(BrokerSettings((one, two)))
    assert core.ask().provider == "two"
    assert KEY not in repr(other.requests)
    assert isinstance(core.seen[1], BrainHealth) and len(core.all(Completion)) == 1


@pytest.mark.parametrize("secrets", ["", "DEN_KEY=den-01234…"])
def test_a_missing_or_mangled_key_is_named_and_nothing_is_sent(core, serve, secrets):
    server, den = serve(key_names=("DEN_KEY",))
    core.home.secrets.write_text(secrets)
    trouble = core.use(den).providers[0].trouble
    assert all(words in trouble for words in ("DEN_KEY", "secrets.env", "`shelldon init`"))
    assert core.ask().failure.message == trouble
    assert server.connections == 0


def test_a_broken_secrets_file_keeps_the_last_key_and_a_mended_one_replaces_it(core, serve):
    server, den = serve(key=KEY, key_names=("DEN_KEY",))
    core.home.secrets.write_text(f"DEN_KEY={KEY}")
    core.use(den)
    core.home.secrets.write_text("not a setting")
    assert "line 1" in core.use(den).providers[0].trouble
    assert core.ask().text == "Hello!"
    server.key = "den-the-new-one"
    core.home.secrets.write_text(f"DEN_KEY={server.key}")
    assert core.use(den).providers[0].trouble == ""
    assert core.ask().text == "Hello!"


def test_an_echoed_key_is_redacted(core, serve, api, caplog):
    server, den = serve(api, key=KEY, key_names=("DEN_KEY",))
    core.home.secrets.write_text(f"DEN_KEY={KEY}")
    core.use(den)
    server.default = Reply(status=401, error=f"Incorrect key: {KEY}")
    assert "DEN_KEY" in core.ask().failure.message
    assert "Incorrect key: [secret]" in caplog.text
    assert KEY not in caplog.text + repr(core.seen)


def test_a_redirect_is_not_followed(core, serve, api):
    (server, den), (elsewhere, _) = serve(api), serve()
    core.use(den)
    server.default = Reply(status=307, headers={"Location": f"{elsewhere.base_url()}/chat/completions"})
    assert "redirects" in core.ask().failure.message
    assert elsewhere.connections == 0


@pytest.mark.parametrize(
    ("local", "exempt", "proxied"), [(False, "", True), (True, "", False), (False, "127.0.0.1", False)]
)
def test_a_proxy_is_used_only_for_distant_providers(core, serve, local, exempt, proxied):
    (server, den), (proxy, _) = serve(local=local), serve()
    core.home.secrets.write_text(f"HTTP_PROXY={proxy.base_url('anthropic')}\nno_proxy={exempt}")
    core.use(den, serve(name="far", local=False)[1])
    assert core.ask().provider == "den"
    assert (len(proxy.requests), len(server.requests)) == (proxied, not proxied)
