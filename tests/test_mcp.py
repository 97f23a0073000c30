"""MCP servers, through the official SDK."""

import sys

from harness import BIN, free_port, is_alive, until

SERVER = '''
import asyncio, os, signal, subprocess, sys, time
from mcp import MCPError
from mcp.server import MCPServer
server = MCPServer("test")

@server.tool()
def names() -> str:
    """The secrets that I can see."""
    return " ".join(f"{name}={value}" for name, value in os.environ.items() if name.endswith("_KEY"))

@server.tool()
async def stall() -> str:
    """Never ends."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(60)

@server.tool()
def family() -> str:
    """My id, and that of a child that I leave behind."""
    return f"{os.getpid()} {subprocess.Popen(['sleep', '60']).pid}"

@server.tool()
def refuse() -> str:
    """Fails in the protocol's way."""
    raise MCPError(-32602, "no such city")

@server.tool()
def crash() -> str:
    """Ends the server."""
    os._exit(1)

if sys.argv[1:]:
    asyncio.run(server.run_streamable_http_async(host="127.0.0.1", port=int(sys.argv[1])))
server.run()
'''


def test_a_real_server_needs_approval_ends_when_idle_and_is_remembered(pet, model):
    pet.configure(f'[mcp.clock]\ncommand = "{BIN}/mcp-server-time"\nidle_seconds = 0.3').start()
    until(lambda: "clock_get_current_time" in pet.command("tools").stdout)
    owner = pet.client()
    assert "Asia/Tokyo" in owner.use(model, "clock_get_current_time", timezone="Asia/Tokyo")
    assert "May I use clock_get_current_time" in owner.texts()[0]
    until(lambda: not pet.pids("mcp") and not pet.pids("helper"))
    pet.restart()
    owner.ask("hi")
    assert "clock_convert_time" in model.requests[-1].tool_names
    assert not pet.pids("mcp")


def test_a_server_gets_its_own_secrets_alone_and_may_stall(pet, model, tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    pet.home.secrets.write_text("MY_KEY=mine-123456\nDEN_KEY=dens-123456\n")
    pet.env["OTHER_KEY"] = "others"
    table = f'command = "{sys.executable}"\nargs = ["{tmp_path}/server.py"]\nsecrets = ["MY_KEY"]\n'
    pet.configure(f'[mcp.my]\n{table}free = ["names", "stall", "family"]\ntimeout_seconds = 2').start()
    until(lambda: "my_names" in pet.command("tools").stdout)
    owner = pet.client()
    assert owner.use(model, "my_names") == "MY_KEY=[secret]"
    stalled = owner.use(model, "my_family").split()
    assert "in time" in owner.use(model, "my_stall")
    until(lambda: not any(map(is_alive, stalled)))
    assert owner.use(model, "my_family").split()[0].isdigit()
    assert owner.texts() == ["Hello!"] * 4
    family = pet.pids()
    pet.kill("supervisor")
    until(lambda: not any(map(is_alive, family)))


def test_a_server_imports_nothing_from_the_workspace_and_outlasts_a_refusal(pet, model, tmp_path):
    (tmp_path / "served.py").write_text(SERVER)
    pet.home.create()
    (pet.home.workspace / "random.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    table = f'command = "{sys.executable}"\nargs = ["-m", "served"]\nenv = {{PYTHONPATH = "{tmp_path}"}}'
    pet.configure(f"[mcp.my]\n{table}").start()
    until(lambda: "my_names" in pet.command("tools").stdout or (tmp_path / "imported").exists())
    owner = pet.client()
    assert owner.use(model, "run_python", code="import random; 1") == "1\n"
    assert not (tmp_path / "imported").exists()
    first = owner.use(model, "my_family").split()
    assert owner.use(model, "my_refuse").endswith("no such city")
    assert not pet.status()["problems"]
    assert owner.use(model, "my_family").split()[0] == first[0]
    assert "config" not in owner.use(model, "my_crash")
    until(lambda: not any(map(is_alive, first)))


def test_a_server_over_http_that_is_late_and_one_that_is_missing(pet, model):
    port = free_port()
    pet.configure(f'[mcp.web]\nurl = "http://127.0.0.1:{port}/mcp"\n[mcp.gone]\ncommand = "nowhere"').start()
    until(lambda: "MCP web" in pet.status()["problems"])
    pet.spawn("python", "-c", SERVER, str(port))
    until(lambda: "web_names" in pet.command("tools").stdout)
    assert "MCP web" not in pet.status()["problems"]
    assert "Error" not in pet.client().use(model, "web_names")
    assert "[mcp.gone]" in until(lambda: pet.status()["problems"].get("MCP gone"))
