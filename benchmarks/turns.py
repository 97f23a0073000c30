"""Memory, start-up and the cost of a turn, on a new pet."""

import statistics
import time

from rig import SMALL_TALK, counter, cpu_ms, median_ms, memory, milliseconds, new_pet

TURNS, IDLE_SECONDS = 200, 20

for api in ("openai", "anthropic"):
    with new_pet(api) as pet:
        pet.command("ask", "hello")
        print(f"{api} format")
        print(f"  start to first reply  {milliseconds(lambda: pet.start().client().ask('hello')):.0f} ms")
        owner = pet.client()
        cpu, written = cpu_ms(pet), counter(pet, "io", "write_bytes")
        print(f"  turn                  {median_ms(owner.ask, SMALL_TALK * (TURNS // len(SMALL_TALK)))}")
        print(f"  CPU per turn          {(cpu_ms(pet) - cpu) / TURNS:.1f} ms")
        print(
            f"  written per turn      {(counter(pet, 'io', 'write_bytes') - written) / TURNS / 1024:.1f} KB"
        )
        print(
            f"  request               {statistics.mean(len(r.raw) for r in pet.model.requests) / 1024:.1f} KB"
        )
        time.sleep(3)
        wakes = counter(pet, "status", "voluntary_ctxt_switches")
        time.sleep(IDLE_SECONDS)
        print(
            "  idle wake-ups         "
            f"{(counter(pet, 'status', 'voluntary_ctxt_switches') - wakes) / IDLE_SECONDS:.2f}/s"
        )
        print(f"  idle memory           {memory(pet)}")
        if api == "openai":
            for command in (["--help"], ["ask", "hello"], ["status"]):
                print(
                    f"  {' '.join(command):<22}{median_ms(lambda words: pet.command(*words), [command] * 9)}"
                )
