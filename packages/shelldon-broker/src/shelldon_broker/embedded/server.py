"""The process that holds the model: llama.cpp's own server, on a free loopback port."""

import os
import secrets
import signal

import xllamacpp

from .reports import Endpoint, Reporter, run_as_child

# A tiny model writes five times slower after 1,500 tokens, and no better.
_CONTEXT_TOKENS = {"tiny": 2048, "full": 8192}
_MAX_THREADS = 8
_LOG_WARNINGS = 2


def _main(report: Reporter, path: str, size: str) -> None:
    key = secrets.token_urlsafe(32)
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    params.offline = True
    params.verbosity = _LOG_WARNINGS
    params.n_ctx = _CONTEXT_TOKENS[size]
    params.n_threads_http = 2
    params.cache_ram_mib = 0  # Or it keeps up to 8 GB of past prompts.
    params.warmup = False
    threads = min(len(os.sched_getaffinity(0)), _MAX_THREADS)
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    if size == "tiny":
        params.n_ubatch = 128
        # Cool enough to keep to the facts. Repeated phrases are penalised, or it would talk in circles.
        params.sampling.temp = 0.2
        params.sampling.dry_multiplier = 0.8
        params.sampling.dry_allowed_length = 4
    server = xllamacpp.Server(params)
    report(Endpoint(f"{server.listening_address}/v1", key))
    while True:
        signal.pause()


if __name__ == "__main__":
    run_as_child(_main)
