"""A sheet to draw on in pixels, from the top down. All that the picture needs of matplotlib is here."""

import io

import numpy as np
from matplotlib import get_data_path, style
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike

from mocaption.writers.formats import printable

Colour = str | tuple[float, float, float]

_DPI = 72  # so that a point is a pixel
_FONT_FILE = f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf"


def tint(colour: Colour, strength: float) -> Colour:
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue


class Sheet:
    """What is drawn later lies on top. The height is chosen last, when the content is known."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._figure = Figure(dpi=_DPI, facecolor="white")
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self._ruler = RendererAgg(1, 1, _DPI)
        self._glyphs = get_font(_FONT_FILE).get_charmap()

    def lines(self, lines: ArrayLike, colour: Colour, width: float, rounded: bool = True) -> None:
        """`lines` is lines x points x 2."""
        drawn = LineCollection(list(np.asarray(lines)), colors=[colour], linewidths=width, zorder=1)
        drawn.set_capstyle("round" if rounded else "butt")
        drawn.set_joinstyle("round")
        self._axes.add_collection(drawn, autolim=False)

    def ellipse(self, centre: np.ndarray, width: float, height: float, colour: Colour) -> None:
        self._axes.add_artist(Ellipse((centre[0], centre[1]), width, height, color=colour, lw=0, zorder=1))

    def text(self, x: float, baseline: float, text: str, size: int, colour: Colour) -> None:
        font = FontProperties(fname=_FONT_FILE, size=size)
        self._axes.text(
            x, baseline, self._legible(text), font=font, color=colour, parse_math=False, usetex=False
        )

    def measure(self, text: str, size: int) -> float:
        font = FontProperties(fname=_FONT_FILE, size=size)
        return self._ruler.get_text_width_height_descent(self._legible(text), font, ismath=False)[0]

    def wrap(self, text: str, size: int, width: float, max_lines: int) -> list[str]:
        """Lines that fit the width. An ellipsis shows where text was left out."""
        lines: list[str] = []
        rest = self._legible(" ".join(text.split()))
        while rest and len(lines) < max_lines:
            # No letter is under a quarter of the size wide, which bounds what has to be measured.
            line = rest[: int(4 * width / size)]
            while line != rest or self.measure(line, size) > width:
                line = line.rpartition(" ")[0] or line[: len(line) * 9 // 10]
                if self.measure(line + "…", size) <= width:
                    break
            rest = rest[len(line) :].lstrip()
            lines.append(line)
        return [*lines[:-1], lines[-1] + "…"] if rest else lines

    def png(self, height: int) -> bytes:
        self._figure.set_size_inches(self._width / _DPI, height / _DPI)
        self._axes.set(xlim=(0, self._width), ylim=(height, 0))
        content = io.BytesIO()
        with style.context("default"):  # a user's savefig settings must not crop or recolour the picture
            self._figure.savefig(content, format="png", dpi=_DPI)
        return content.getvalue()

    def _legible(self, text: str) -> str:
        """A letter that the font lacks is spelled as its code, rather than drawn as an empty box."""
        return "".join(each if ord(each) in self._glyphs else ascii(each)[1:-1] for each in printable(text))
