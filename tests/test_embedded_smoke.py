"""The real starter model, through core, a forked worker and the broker."""

import os

import pytest

_NEEDED_TO_DOWNLOAD = ("HF_", "SSL_CERT_", "REQUESTS_CA_", "XDG_CACHE_HOME", "HOME")


@pytest.mark.embedded
@pytest.mark.timeout(600)
def test_a_pet_with_no_config_and_no_key_answers(unhatched):
    pet = unhatched
    pet.env |= {n: v for n, v in os.environ.items() if n.startswith(_NEEDED_TO_DOWNLOAD) and "TOKEN" not in n}
    ask = pet.spawn("shelldon", "ask", "Hi, who are you?", stdout=-1, text=True)
    reply = ask.communicate(timeout=500)[0].strip()
    assert ask.returncode == 0, pet.log()
    assert len(reply.split()) > 1
    assert pet.history() == ["Hi, who are you?", reply]
    assert pet.sql("SELECT calls > 0, output_tokens > 0 FROM spend WHERE provider = 'embedded'") == [(1, 1)]
