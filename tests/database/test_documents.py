import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.database import read_source
from mocaption.database.blocks import html_blocks, markdown_blocks
from mocaption.database.documents import definitions

BOW, HOP = "the trunk bends", "one leg pushes off"
PAGE = """<!DOCTYPE html><title>Moves</title><script>document.write("<h2>Spin</h2>the body turns")</script>
<nav><h2>Kick</h2>a leg swings</nav><div class="sidebar"><b>Jab</b>: an arm extends</div>
<h1>Moves</h1><p>How to bend the knees.<!-- the arms lift --></p>{}<footer>step this way</footer>"""


def found(blocks):
    return [(each.term, each.description) for each in definitions(blocks)]


@pytest.mark.parametrize(
    "text",
    [
        f"---\ntitle: Moves\n---\n# Moves\nBend the knees.\n## A to Z\n### 1. Bow\n{BOW}\n### Hop\n{HOP}",
        f"Bow\n---\n{BOW}\n\n```\n# Code\nleg = 1\n```\nHop\n---\n{HOP}",
        f"- **Bow**: {BOW}\n- **Hop** \u2013 {HOP}",
        f"1. **Bow:** {BOW}\n2. **[Hop](hop.html).** {HOP}",
        f"## Leg exercises\nThese bend the knees.\n1. **Bow**: {BOW}\n## Arms\n1. **Hop**: {HOP}",
        f"**Bow**\n\n{BOW}\n\n**Hop**\n{HOP}",
        f"# About our moves\nBend the knees.\n* Bow: {BOW}\n* Hop - {HOP}",
        f"Bow\n: {BOW}\n\nHop\n: {HOP}",
        f"Bow\n\n: {BOW}\n\nHop\n\n: {HOP}",
        f"| What | How |\n|-|-|\n| Bow | {BOW} |\n| **Hop** | {HOP} |\n\nSit down to rest.",
        f"| # | Description | Name |\n|-|-|-|\n| 1 | {BOW} | Bow |\n| 2 | {HOP} | Hop |",
        f"## Bow\n### Steps\n1. {BOW}\n### Tips\n- **Eyes**: lower the head\n## Hop\n**How to:** {HOP}",
    ],
)
def test_markdown(text):
    assert found(markdown_blocks(text)) == [("Bow", BOW), ("Hop", HOP)]


@pytest.mark.parametrize(
    "body",
    [
        f"<h2>Bow<a class='headerlink'>#</a></h2><div><p>{BOW}<sup>[1]</sup></div><h2>Hop</h2>{HOP}",
        f"<dl><dt>Bow</dt><dd><p>{BOW}</p></dd><dt>Hop</dt><dd>{HOP}</dd></dl><p>Sit down to rest.",
        f"<dl><dt>Bow<dd>{BOW}<dt>Hop<dd>{HOP}</dl>",
        f"<p><strong>Bow</strong><br>{BOW}<p><b>H</b><b>op</b> &mdash; {HOP}",
        f"<table><tr><td>Term<td>Definition<tr><th>Bow<td><p>{BOW}<tr><td>Hop<td>{HOP}</table>",
        f"<table><tr><td><h2>Bow</h2>{BOW}</td><td><h2>Hop</h2>{HOP}</td></tr></table>",
        f"<details><summary>Bow</summary>{BOW}</details><details><summary>Hop</summary>{HOP}</details>",
        "<div>" * 5000 + f"<h2>Bow</h2>{BOW}<h2>Hop</h2>{HOP}",
    ],
    ids=range(8),
)
def test_html(body):
    assert found(html_blocks(PAGE.format(body).encode())) == [("Bow", BOW), ("Hop", HOP)]


def test_a_manual_keeps_each_entrys_steps_with_it():
    text = (
        "## Squat\nBend both knees. **Keep** the heels down.\n"
        "### Jump squat\n1. **Dip:** bend the knees.\n2. **Spring:** jump.\n"
    )
    assert found(markdown_blocks(text)) == [
        ("Squat", "Bend both knees. Keep the heels down."),
        ("Jump squat", "Dip: bend the knees. Spring: jump."),
    ]


def test_synonyms_share_a_description():
    assert found(html_blocks(f"<dl><dt>Bow<dt>Rei<dd>{BOW}".encode())) == [("Bow", BOW), ("Rei", BOW)]


def test_terms_that_describe_no_movement_are_rejected_with_their_lines(tmp_path):
    (tmp_path / "a.md").write_text(f"## Bow\n{BOW}\n\n## Tutu\nA skirt.\n\n## Hop\n")
    [draft], rejections = read_source(str(tmp_path / "a.md"))
    assert (draft.caption, draft.low_level) == ("a person does a bow", BOW)
    assert [str(each).partition("a.md: ")[2] for each in rejections] == [
        "line 4: the description of 'Tutu' says nothing of how the body moves",
        "line 7: 'Hop' has no description",
    ]


TAGS = ["h1", "h2", "dt", "dd", "b", "table", "tr", "td", "th", "ul", "ol", "li", "p", "summary"]
PIECES = [*(f"<{tag}>" for tag in TAGS), *(f"</{tag}>" for tag in TAGS), "Bow", ": ", BOW, "Tips", "Steps"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=60))
def test_any_tangle_of_tags_gives_named_terms(pieces):
    assert all(term for term, _ in found(html_blocks("".join(pieces).encode())))
