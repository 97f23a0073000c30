from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_core.memory.files import change_file
from shelldon_core.memory.lines import Edit, apply_edit, bullet, note_lines, split_lines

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
