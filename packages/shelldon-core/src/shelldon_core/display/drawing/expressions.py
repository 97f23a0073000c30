"""Each expression as a choice of parts."""

from typing import NamedTuple


class Pose(NamedTuple):
    eyes: str
    """One kind for both, or the left's and the right's."""
    mouth: str
    feelers: str = "up"
    brows: str = ""
    extras: str = ""
    gaze: tuple[float, float] = (0, 0)
    sink: float = 0
    """How far the head droops."""


POSES = {
    "content": Pose("open", "smile", extras="blush"),
    "happy": Pose("glad", "laugh", "perky", extras="blush note", sink=-1),
    "excited": Pose("star", "cheer", "wide", extras="sparkles", sink=-3),
    "curious": Pose("open big", "oh", "up flop", "none high", "question", (1, -1)),
    "bored": Pose("lidded", "flat", "flop", gaze=(-2, 0), sink=3),
    "lonely": Pose("big", "pout", "low", "sorry", "leaf", (-2, 2), sink=4),
    "sad": Pose("shut", "frown", "limp", "sorry", "tears cloud", sink=5),
    "tired": Pose("heavy", "pant", "limp", extras="battery", sink=6),
    "sleepy": Pose("shut", "yawn", "flop low", extras="z", sink=2),
    "asleep": Pose("shut", "snore", "none", extras="nightcap zzz", sink=7),
    "waking": Pose("shut lidded", "gasp", "limp up", extras="sun", sink=2),
    "thinking": Pose("up", "hmm", "up curl", "none high", "thought", (2, -2)),
    "pondering": Pose("aside", "hmm", "curl up", "high none", "thought", (-2, -1)),
    "worried": Pose("open", "wobble", "shaky", "sorry", "sweat", sink=1),
    "blink": Pose("blink", "smile", extras="blush"),
    "love": Pose("heart", "cat", "together", extras="blush hearts", sink=-1),
    "wink": Pose("open wink", "tongue", "perky flop", extras="blush twinkle"),
    "proud": Pose("shades", "smirk", "wide", extras="crown", gaze=(0, -2), sink=-2),
    "surprised": Pose("wide", "gasp", "stiff", extras="bang", sink=-4),
    "grumpy": Pose("cross", "frown", "low", extras="vein", sink=3),
    "hushed": Pose("open", "cross", "flop", extras="blush", sink=4),
    "goodbye": Pose("glad", "smile", "flop", extras="blush moon", sink=2),
}
STILL = ("asleep", "sleepy", "sad", "goodbye", "blink")
"""These neither blink nor look around."""
_GLANCES = {"left": -5, "right": 5}
_BLINKING = ("open", "big", "lidded", "heavy", "up", "aside", "wide")


def pose_for(expression: str, fidget: str = "") -> Pose:
    pose = POSES.get(expression, POSES["content"])
    if fidget == "blink":
        return pose._replace(eyes=" ".join("blink" if eye in _BLINKING else eye for eye in pose.eyes.split()))
    if fidget and expression == "thinking":
        return POSES["pondering"]
    return pose._replace(gaze=(_GLANCES[fidget], pose.gaze[1])) if fidget else pose
