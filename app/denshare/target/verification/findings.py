"""What the verified lines say of any line of the model, which may be merged from them or be a part of one."""

from collections import defaultdict

from denshare.data.groups import Groups
from denshare.formats.limits import CellLimits, Levels
from denshare.formats.verification import CellResult
from denshare.target.verification.cells import Cell
from denshare.target.verification.standing import States

_WORST_FIRST = ("rejected", "repeat", "accepted")


class Findings:
    """A doubt reaches every line that shares a group with the doubted one. An acceptance is of the tested limits."""

    def __init__(self, states: States, groups: Groups) -> None:
        self._states, self._groups = states, groups
        own = [result for result in states.values() if result.of_model]
        # Of the lines that hold a group, the narrowest knows most about it.
        self._closest: dict[str, dict[int, CellResult]] = defaultdict(dict)
        for result in sorted(own, key=lambda result: -len(groups.within(result.group))):
            self._closest[result.column] |= dict.fromkeys(groups.within(result.group), result)

    def on(self, cell: Cell) -> CellResult | None:
        """The result on which its status rests."""
        found = [self._states.get(cell.key)]
        if cell.of_model:
            near = map(self._closest[cell.line.column].get, self._groups.within(cell.line.group))
            found += [
                own for own in near if own and (own.status != "accepted" or self.stands_for(own.group, cell.line))
            ]
        return min(filter(None, found), key=lambda result: _WORST_FIRST.index(result.status), default=None)

    def stands_for(self, group: Levels, line: CellLimits) -> bool:
        """Whether the model's line for `group` is this one, or lies over this part of a curve."""
        if not self._groups.smooth:
            return group == line.group
        return set(self._groups.within(line.group)) <= set(self._groups.within(group))
