"""A status report in words."""

from typing import Any


def describe_status(report: dict[str, Any]) -> str:
    hours, seconds = divmod(report["uptime_seconds"], 3600)
    megabytes = sum(actor["pss_kb"] for actor in report["actors"]) / 1024
    doing = "thinking" if report["thinking"] else report["mood"]["expression"]
    lines = [f"{report['name']} is {doing}: up {hours} h {seconds // 60} min, in {megabytes:.0f} MB."]
    for provider in report["providers"]:
        model = f" ({provider['model']})" if provider["model"] else ""
        lines.append(f"Brain {provider['name']}{model}: {provider['trouble'] or 'no trouble'}")
    spend = report["spend"]
    lines.append(f"Spent today: ${spend['cost']:.4f} of ${spend['cap']:.2f}.")
    if report["waiting_messages"] or report["unsent_replies"]:
        lines.append(
            f"Messages waiting: {report['waiting_messages']}. Replies unsent: {report['unsent_replies']}."
        )
    lines += [f"Problem with {subject}: {problem}" for subject, problem in report["problems"].items()]
    return "\n".join(lines)
