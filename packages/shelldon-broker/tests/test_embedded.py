"""The embedded brain with its real children. Only the tests marked `embedded` leave this machine."""

import asyncio
import fcntl
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_broker.embedded import EmbeddedBrain, needs, starter
from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.errors import OwnerError
from shelldon_contracts.home import Home

MB = needs.MB


def toy_model():
    """The files of a one-layer model with random weights, laid out as the starter model's are."""
    import ml_dtypes
    import numpy as np
    from safetensors.numpy import save

    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *map(chr, range(33, 127)), "Ġ", "Ċ", "hi"]
    layer = {f"self_attn.{part}_proj": (64, 64) for part in "qkvo"}
    layer |= {f"mlp.{part}_proj": (64, 64) for part in ("gate", "up", "down")}
    layer |= {"input_layernorm": (64,), "post_attention_layernorm": (64,)}
    shapes = {"embed_tokens": (len(tokens), 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(0)
    documents = {
        "config.json": {
            "num_hidden_layers": 1,
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000,
            "bos_token_id": 1,
            "eos_token_id": 2,
        },
        "tokenizer.json": {
            "model": {"vocab": {token: n for n, token in enumerate(tokens)}, "merges": ["h i"]},
            "added_tokens": [{"content": token} for token in special],
        },
        "tokenizer_config.json": {"chat_template": "{% for m in messages %}{{ m['content'] }}{% endfor %}"},
    }
    weights = {
        f"model.{n}.weight": random.normal(size=s).astype(ml_dtypes.bfloat16) for n, s in shapes.items()
    }
    return {n: json.dumps(d).encode() for n, d in documents.items()} | {"model.safetensors": save(weights)}


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        self.body = self.server.files.get(name, b"")
        self.send_response(200 if self.body else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        if self.path.endswith(".safetensors"):
            self.server.downloads += 1
            self.server.flowing.wait()
        with suppress(ConnectionError):
            self.do_HEAD()
            self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on loopback, and an empty cache."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.files, server.downloads, server.flowing = toy_model(), 0, threading.Event()
    server.flowing.set()
    for name in starter.DOWNLOAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.flowing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def new_brain(tmp_path, run):
    brains = []

    def new(**values):
        brains.append(EmbeddedBrain(Home(tmp_path), Provider("embedded", "embedded", tiny=True, **values)))
        return brains[-1]

    yield new
    for brain in brains:
        brain.close()
    run(until(lambda: not children()))
    run(until(lambda: len(asyncio.all_tasks()) == 1))


def children(parent=None):
    """The pids of a process's children that show the brain's role."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = f"\nPPid:\t{parent or os.getpid()}\n" in (folder / "status").read_text()
            if ours and (folder / "cmdline").read_bytes().startswith(b"shelldon brain"):
                found.append(int(folder.name))
    return found


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def chat(base_url, key, *messages, max_tokens=4):
    request = urllib.request.Request(
        f"{base_url}/chat/completions",
        json.dumps({"messages": messages, "max_tokens": max_tokens, "seed": 1}).encode(),
        {"Authorization": f"Bearer {key}", "Content-Type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def user(text):
    return {"role": "user", "content": text}


async def call(brain, on_progress=lambda _: None):
    async with brain.serving(on_progress) as endpoint:
        assert chat(endpoint.base_url, endpoint.key, user("hi"))["usage"]["completion_tokens"] > 0
        return endpoint


@contextmanager
def refused(*words):
    with pytest.raises(OwnerError) as caught:
        yield
    for word in (*words, "`shelldon init`", "Ollama"):
        assert word in str(caught.value)


def test_the_starter_is_fetched_once_and_served_behind_a_key(hub, run, new_brain, capfd):
    brain, steps = new_brain(), []
    endpoint = run(call(brain, steps.append))
    stages = list(dict.fromkeys(step.text.split()[0] for step in steps))
    assert stages == ["Fetching", "Downloading", "Preparing", "Loading"]
    assert sorted(path.suffix for path in starter.path().parent.iterdir()) == [".gguf", ".lock"]
    assert endpoint.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        chat(endpoint.base_url, "wrong", user("hi"))
    assert run(call(brain)) == endpoint
    run(call(new_brain(model=str(starter.path()))))
    assert hub.downloads == 1
    assert capfd.readouterr() == ("", "")


def test_no_child_is_given_a_key(hub, run, new_brain, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf-made-up-token")
    monkeypatch.setenv("GLM_API_KEY", "made-up-key")
    given_to_children = []

    def audit(event, arguments):
        if event == "subprocess.Popen" and "shelldon_broker.embedded" in str(arguments[1]):
            given_to_children.append(str(arguments))

    sys.addaudithook(audit)  # /proc would not do: the process title overwrites the environment there.
    endpoint = run(call(new_brain()))
    fetch, server = given_to_children
    assert "HF_ENDPOINT" in fetch
    assert "HF_ENDPOINT" not in server
    assert "made-up" not in fetch + server
    assert endpoint.key not in server


def test_it_unloads_when_idle_but_never_during_a_call(hub, run, new_brain):
    brain = new_brain(idle_seconds=0.001)

    async def overlapping_calls():
        async with brain.serving(lambda _: None) as endpoint:
            await call(brain)
            await asyncio.sleep(0.01)  # Any idle timer is due before this one.
            assert await call(brain) == endpoint

    run(overlapping_calls())
    run(until(lambda: not children()))
    run(call(brain))


def test_it_starts_again_after_dying(hub, run, new_brain, caplog):
    brain = new_brain()
    first = run(call(brain))
    os.kill(*children(), signal.SIGKILL)
    run(until(lambda: "lack of memory" in caplog.text))
    assert run(call(brain)).key != first.key


def test_a_download_outlives_a_cancelled_turn(hub, run, new_brain):
    async def scenario(brain):
        hub.flowing.clear()
        turn = asyncio.create_task(call(brain))
        await until(lambda: hub.downloads)
        turn.cancel()
        await asyncio.wait([turn])
        steps = []
        next_turn = asyncio.create_task(call(brain, steps.append))
        await until(lambda: steps)
        assert steps[0].text.startswith("Downloading")
        hub.flowing.set()
        await next_turn

    run(scenario(new_brain()))
    assert hub.downloads == 1


def test_two_pets_share_one_download(hub, run, new_brain):
    async def scenario():
        hub.flowing.clear()
        steps = []
        turns = asyncio.gather(call(new_brain(), steps.append), call(new_brain(), steps.append))
        await until(lambda: any("another pet" in step.text for step in steps))
        hub.flowing.set()
        await turns

    run(scenario())
    assert hub.downloads == 1


def test_a_killed_broker_leaves_no_child_and_its_download_is_redone(hub, run, new_brain, tmp_path):
    program = """
import asyncio, pathlib, sys
from shelldon_broker.embedded import EmbeddedBrain
from shelldon_contracts.bodies.brain import Provider
from shelldon_contracts.home import Home
brain = EmbeddedBrain(Home(pathlib.Path(sys.argv[1])), Provider("embedded", "embedded"))
asyncio.run(brain.serving(id).__aenter__())
"""
    hub.flowing.clear()
    with subprocess.Popen([sys.executable, "-c", program, tmp_path]) as broker:
        try:
            run(until(lambda: hub.downloads))
            assert children(broker.pid)
        finally:
            broker.kill()
    with starter.path().with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Free only once the child is gone.
    assert not starter.path().exists()
    hub.flowing.set()
    run(call(new_brain()))
    assert not starter.path().with_suffix(".partial").exists()


def test_a_failed_download_is_told_and_tried_again(hub, run, new_brain):
    brain = new_brain()
    weights = hub.files.pop("model.safetensors")
    with refused("could not be downloaded", "404"):
        run(call(brain))
    assert [path.suffix for path in starter.path().parent.iterdir()] == [".lock"]
    hub.files["model.safetensors"] = weights
    run(call(brain))


def test_a_hub_out_of_reach_is_told(hub, run, new_brain, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with refused("could not be downloaded", "refused"):
            run(call(new_brain()))


def test_the_end_of_the_loop_ends_the_child(hub, tmp_path):
    asyncio.run(call(EmbeddedBrain(Home(tmp_path), Provider("embedded", "embedded"))))
    assert not children()


def test_a_cache_that_cannot_be_written_is_told(hub, run, new_brain, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with refused("cannot be kept", "XDG_CACHE_HOME"):
        run(call(new_brain()))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "does not exist"),
        (Path.mkdir, "is not a GGUF file"),
        (os.mkfifo, "is not a GGUF file"),
        (lambda path: path.write_text("<html>"), "is not a GGUF file"),
        (lambda path: path.write_bytes(b"GGUF" + bytes(64)), "bad GGUF version"),
    ],
)
def test_a_bad_model_file_is_named(make, words, run, new_brain, tmp_path):
    path = tmp_path / "my model.gguf"
    make(path)
    with refused(str(path), words):
        run(call(new_brain(model=str(path))))


def test_a_model_larger_than_memory_is_refused(run, new_brain, tmp_path):
    path = tmp_path / "huge.gguf"
    path.write_bytes(b"GGUF")
    os.truncate(path, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))  # Sparse.
    with refused("too small"):
        run(call(new_brain(model=str(path))))
    path.unlink()


def test_a_missing_extra_is_told_with_the_way_to_install_it(hub, run, new_brain, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with refused("scripts/run", "./packages/shelldon-broker[embedded]"):
        run(call(new_brain()))
    assert hub.downloads == 0


def test_too_little_disk_is_told(tmp_path):
    with pytest.raises(OwnerError, match="too little disk space"):
        needs.check_disk(tmp_path, 2**62)


def write_machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_a_pi_zero_2w_is_too_small(tmp_path):
    write_machine(tmp_path, {"proc/meminfo": f"MemTotal:  {416 * 1024} kB\n"})
    with pytest.raises(OwnerError, match=r"too small.* 416 MB"):
        needs.check_memory(starter.GGUF_BYTES, tmp_path)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.none() | st.integers(1, 9000), min_size=1, max_size=4), st.booleans())
def test_the_lowest_limit_of_any_control_group_counts(tmp_path_factory, limits, version_one):
    top, file = ("memory/", "memory.limit_in_bytes") if version_one else ("", "memory.max")
    files = {
        f"sys/fs/cgroup/{top}{'g/' * depth}{file}": "max\n" if limit is None else f"{limit * MB}\n"
        for depth, limit in enumerate(limits)
    }
    files["proc/meminfo"] = f"MemTotal: {8000 * 1024} kB\n"
    files["proc/self/cgroup"] = (
        f"{'4:memory' if version_one else '0:'}:/{'/'.join('g' * (len(limits) - 1))}\n"
    )
    root = write_machine(tmp_path_factory.mktemp("machine"), files)
    with pytest.raises(OwnerError, match=f"allows {min([8000, *filter(None, limits)]):,} MB"):
        needs.check_memory(2**50, root)


def test_the_broker_imports_none_of_the_extra():
    program = "import sys, shelldon_broker.embedded; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"xllamacpp", "numpy", "huggingface_hub", "gguf", "tqdm"}.intersection(loaded)


@pytest.mark.embedded
@pytest.mark.timeout(600)
def test_the_real_starter_model_survives_conversion(run, new_brain, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    async def ask(brain):
        async with brain.serving(lambda _: None) as endpoint:
            return chat(
                endpoint.base_url, endpoint.key, user("What is the capital of France?"), max_tokens=20
            )

    assert "Paris" in run(ask(new_brain()))["choices"][0]["message"]["content"]
    assert starter.path().stat().st_size == pytest.approx(starter.GGUF_BYTES, rel=0.01)
