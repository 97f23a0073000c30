"""The supervisor's image: the base that all actors share, imported with collection off and then frozen."""

import gc
import sys


def _main() -> int:
    gc.disable()
    import sqlite3  # noqa: F401 - core and every worker use it
    import zoneinfo  # noqa: F401

    import msgspec

    import shelldon_contracts.bus.client
    import shelldon_contracts.runtime.secrets  # noqa: F401

    from . import EXIT_TO_UPGRADE
    from .plan import Plan
    from .supervise import supervise

    if (code := supervise(plan := msgspec.json.decode(sys.argv[1], type=Plan))) != EXIT_TO_UPGRADE:
        return code
    if not plan.transient:
        from shelldon_contracts.runtime.environment import exec_clean

        command = ["main", "run", *["--safe"] * plan.safe_mode] if "broker" in plan.actors else ["core_alone"]
        exec_clean("shelldon_core.upgrade.resuming", command)
    return 0


if __name__ == "__main__":
    sys.exit(_main())
