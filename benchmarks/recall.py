"""Evidence recall: the share of each question's evidence that reaches the model in the turn's first request.

Give a folder of X.history.jsonl files, each with an X.questions.jsonl whose lines look like
{"question": "…", "evidence_lines": [3, 17]}, counting history lines from 1.
"""

import json
import statistics
import sys
from pathlib import Path

from rig import new_pet

shares, sizes = [], []
for history in sorted(Path(sys.argv[1]).glob("*.history.jsonl")):
    texts = [" ".join(json.loads(line)["text"].split()) for line in history.read_text().splitlines()]
    with new_pet() as pet:
        pet.command("history", "import", history)
        owner = pet.start().client()
        for line in history.with_name(history.name.replace("history", "questions")).read_text().splitlines():
            case = json.loads(line)
            owner.ask(case["question"])
            request = pet.model.requests[-1]
            prompt = " ".join(request.text.split())
            shares.append(statistics.mean(texts[number - 1] in prompt for number in case["evidence_lines"]))
            sizes.append(len(request.raw))
print(f"evidence recall {statistics.mean(shares):.3f} over {len(shares)} questions")
print(f"request size: mean {statistics.mean(sizes):.0f} bytes, largest {max(sizes)}")
