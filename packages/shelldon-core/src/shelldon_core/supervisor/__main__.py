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

    from .plan import Plan
    from .supervise import supervise

    return supervise(msgspec.json.decode(sys.argv[1], type=Plan))


if __name__ == "__main__":
    sys.exit(_main())
