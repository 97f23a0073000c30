"""Cutting any text into the terms that are indexed and searched. The stored index depends on `terms`."""

import re
import unicodedata

# Scripts written without spaces, or with endings joined on: Thai, Lao, Myanmar, Khmer, kana, Han, Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
_INDIC_MARKS = "\u0900-\u0963\u0966-\u0dff"
_RUNS = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC_MARKS}])+)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")
_MAX_TERM_CHARS = 40
_KINDRED_ENDINGS = (
    ("iety", "ious"),
    ("epsy", "eptic"),
    ("iage", "ied"),
    ("ancy", "ant"),
    ("ency", "ent"),
    ("matic", "ma"),
    ("ies", "y", "ic", "ist"),
)


def terms(text: str) -> list[str]:
    """Words without case or accents. A run with no spaces gives its pairs, and each Han character too."""
    text = text.casefold()
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)
    found = []
    for run, word in _RUNS.findall(text):
        if word:
            found.append(word[:_MAX_TERM_CHARS])
        elif len(run) == 1:
            found.append(run)
        else:
            found += [run[i : i + 2] for i in range(len(run) - 1)] + _HAN.findall(run)
    return found


def _listed(words: str) -> frozenset[str]:
    return frozenset(terms(words))


_GRAMMAR = _listed(
    """
    a about above after again against all also am an and any are aren as at be because been before being
    between both but by can cannot could couldn d did didn do does doesn doing don done during each either
    ever few for from had hadn has hasn have haven having he her here hers herself him himself his how i if
    in into is isn it its itself just ll m many me might more most much must my myself no nor not of off on
    once only onto or other our ours out over re s shall she should shouldn so some such t than that the
    their theirs them then there these they this those through to too under until up us ve very was wasn we
    were weren what when where which while who whom whose why will with would wouldn you your yours yourself
    owner
    el la los las un una y de del en que es mi mis tu su lo se por para con como cual donde cuando quien
    le les du des et est je il elle ma mon mes ce qui quoi quel quelle ou au aux dans pour sur pas une
    der das ein eine und ist ich mein meine meinen wie wer wo wann nicht zu mit von im bin
    и в на не что как я ты у мой моя где когда кто это с а
    的 了 是 我 你 吗 呢 吧 啊 在 和 有 什 么 什么 这 那 不 也 都 就 们 个 我的 你的 是什 です ます すか
    """
)
_CHATTER = _listed(
    """
    hi hello hey hiya yo bye goodbye thanks thank thx please sorry ok okay yes yeah yep nope sure right
    good great nice cool fine well awesome lovely bad wow oh ah hm hmm haha hehe lol morning afternoon
    evening night today tonight now day time soon later still really pretty quite bit little lot going go
    get got feel feeling think know tell told say said see talk chat let want like love hope thing things
    something anything nothing everything new one way kind type buddy friend pal remember mention mentioned
    recall likely make made sounds back happy
    hola gracias buenos buenas dias noches tal estas adios vale bonjour salut merci bonne nuit ca va vas
    hallo danke guten gute morgen nacht tag geht dir ciao grazie ola obrigado привет спасибо пока дела
    你好 好 谢谢 早上好 晚安 再见 哈哈 怎么样 今天 好吗
    こんにちは おはよう ありがとう おやすみ こんばんは 元気 안녕하세요 고마워
    """
)
_QUESTION = re.compile(
    r"[?？؟¿]|[吗呢か]\W*$|什么|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|d(?:id|o|oes)|tell|remind|list)\b|\bremember\b",
    re.IGNORECASE,
)


def content_terms(text: str) -> list[str]:
    """The distinct terms that carry meaning."""
    return list(dict.fromkeys(term for term in terms(text) if term not in _GRAMMAR))


def word_forms(term: str) -> list[str]:
    """The term, and its kin that the index's own stemming keeps apart, as "allergic" from "allergies"."""
    for endings in _KINDRED_ENDINGS:
        for ending in endings:
            root = term.removesuffix(ending)
            if root != term and len(root) >= (5 if "ic" in endings else 3) and term.isascii():
                return [root + each for each in endings]
    return [term]


def is_chatter(term: str) -> bool:
    """Such a term may help to rank, but is no reason to search."""
    return term in _CHATTER


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))
