"""What the dashboard costs: memory, the first load in Chromium, and the traffic of an idle page."""

import time
from pathlib import Path

from dashboard import chromium
from harness import free_port, until
from rig import milliseconds, new_pet

from shelldon_contracts.testing import Reply

IDLE_SECONDS = 20


def pss_mb(pet):
    time.sleep(1.5)
    return {actor["role"]: actor["pss_kb"] / 1024 for actor in pet.query("status")["actors"]}


def report(what, pet, base):
    now = pss_mb(pet)
    new = ", ".join(f"{role} {size:.1f}" for role, size in now.items() if role not in base)
    print(f"{what}: {sum(now.values()) - sum(base.values()):+.1f} MB PSS ({new or 'no new process'})")


with new_pet() as pet, chromium() as browser:
    pet.configure(f"[plugins.web]\nenabled = false\nport = {free_port()}\n").start().client().ask("hello")
    off = pss_mb(pet)
    holders = [pid for pid in pet.pids() if "websockets" in Path(f"/proc/{pid}/maps").read_text()]
    print(f"off: {sum(off.values()):.1f} MB PSS in {', '.join(off)}; {len(holders)} have loaded the server")
    link = pet.command("web").stdout.strip()
    report("on, with no page open", pet, off)

    page, requests, sent, received = browser.new_page(), [], [], []
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request))
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    took = milliseconds(lambda: (page.goto(f"{link}#health"), page.wait_for_selector(".processes")))
    over_http = sum(
        each.sizes()["responseBodySize"] + each.sizes()["responseHeadersSize"] for each in requests
    )
    kilobytes = (over_http + sum(map(len, received))) / 1000
    print(f"first load: {kilobytes:.0f} KB in {len(requests)} requests, {took:.0f} ms")
    report("with Health open", pet, off)
    page.get_by_role("link", name="Home").click()
    page.wait_for_selector(".screen img[src]")
    report("with Home open, which starts the display", pet, off)

    before = len(requests) + len(sent)
    page.wait_for_timeout(IDLE_SECONDS * 1000)
    print(f"idle for {IDLE_SECONDS} s: the page sent {len(requests) + len(sent) - before} requests")

    pet.model.default = Reply("Well-met — hello!")
    pet.client().ask("hello")
    page.get_by_alt_text("Well-met").wait_for()
    report("once a caption has needed Unicode's tables", pet, off)
    page.close()
    pet.command("plugins", "disable", "web")
    until(lambda: not pet.pids("chat-transport web"))
    time.sleep(60)  # The display lingers for that long.
    until(lambda: not pet.pids("display"))
    report("off again", pet, off)
