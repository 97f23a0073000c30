import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_core.memory.files import change_file
from shelldon_core.memory.lines import (
    Edit,
    apply_edit,
    bullet,
    note_lines,
    read_note,
    split_lines,
    without_comments,
)
from shelldon_core.memory.secrets import looks_sensitive, stated_codes

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
notes = st.lists(st.sampled_from([f"- note {letter}" for letter in "abcdef"]), unique=True, max_size=4).map(
    tuple
)
files = st.lists(st.sampled_from(["- note a", "- note b", "- note c", "", "## Bo", "prose", "# Title"]))


@seeded
@given(files, notes, notes, st.sampled_from(["", "Bo", None]))
def test_an_edit_touches_only_its_lines_and_twice_is_as_once(lines, old, new, section):
    text, edit = "".join(f"{line}\n" for line in lines), Edit("facts.md", old, new, section)
    once = apply_edit(text, edit)
    assert apply_edit(once, edit) == once

    def bystanders(each):
        return [
            (s, line) for s, line in note_lines(each) if line not in old + new or section not in (None, s)
        ]

    assert bystanders(once) == bystanders(text)
    assert set(new) - set(old) <= set(split_lines(once))


@seeded
@given(st.text() | st.sampled_from(["a\n## Heading", "x <!-- y", "# z"]))
def test_any_text_becomes_one_note_and_hides_no_other(text):
    line = bullet(text, "2027-01-02")
    assert list(note_lines(f"{line}\n- next\n")) == [("", line), ("", "- next")]


def test_a_save_between_our_read_and_our_write_is_not_lost(tmp_path):
    path = tmp_path / "facts.md"
    path.write_text("old\n")

    def append_while_the_owner_saves(text):
        if "theirs" not in text:
            path.write_text("old\ntheirs\n")
        return text + "ours\n"

    change_file(path, append_while_the_owner_saves)
    assert path.read_text() == "old\ntheirs\nours\n"


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("facts.md", "# Mine\n- a\n## Bo\n- b\n# Work\n- c", ["a", "Bo: b", "Work: c"]),
        ("people.md", "# People\n## Bo\n### Health\n- a\n## Al ##\n- b", ["Bo: Health: a", "Al: b"]),
        ("people.md", "# Bo\n- a\n# Al\n- b", ["Bo: a", "Al: b"]),
        ("family/bo.md", "# Bo\n- a\n<!--\n## Al\n-->\n- b", ["Bo: a", "Bo: b"]),
    ],
)
def test_a_note_belongs_to_the_headings_above_it(file, text, expected):
    found = list(note_lines(text, file))
    assert [read_note(*note)[0] for note in found] == expected
    for section, line in found:  # A note that is put back returns to its section.
        edit = Edit(file, new=(line,), section=section)
        assert (section, line) in note_lines(apply_edit("# Title\n# Other\n", edit), file)


def test_a_rewrite_leaves_comments_where_they_were():
    text = "<!-- work -->\nIs a vet. <!-- since May -->\n\n"
    text += "<!-- home,\nand so on -->\nLives alone. <!-- still? -->\nHas a cat.\n"
    seen = tuple(split_lines(without_comments(text)))
    edit = Edit("about.md", seen, ("Is a surgeon.", "", "Lives alone.", "Has two cats.", "Cycles."), None)
    rewritten = apply_edit(text, edit)
    assert rewritten == text.replace("vet", "surgeon").replace("a cat.", "two cats.\nCycles.")
    assert apply_edit(rewritten, edit) == rewritten
    assert apply_edit(rewritten, edit.reversed()) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my pin is 4821", "4821"),
        ("PIN 4821", "4821"),
        ("The code for the side gate is 1200.", "1200"),
        ("Wifi password: Tr0ub4dor&3", "tr0ub4dor 3"),
        ("the password for my bank is bluefalcon now", "bluefalcon"),
        ("I changed my password to bluefalcon", "bluefalcon"),
        ("bluefalcon is the wifi password", "bluefalcon"),
        ("Card number is 4111 1111 1111 1111", "4111 1111 1111 1111"),
        ("My password manager is Bitwarden", None),
        ("Bitwarden is my password manager", None),
        ("My password is stored in Bitwarden", None),
        ("Thinks that the password is too short", None),
        ("Her favourite pin is the enamel fox", None),
        ("The dress code for the party is black tie", None),
    ],
)
def test_a_secret_is_one_whose_value_is_stated(text, secret):
    assert [" ".join(code) for code in stated_codes(text)] == [secret] * bool(secret)
    assert looks_sensitive(text) == bool(secret)
