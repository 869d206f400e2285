"""The figures of a planning gap."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from worthasking.oqa.regret import ScoredGame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Method = Literal["every target", "regret", "mean"]

JSON_VERSION = 1


@dataclass(frozen=True)
class GapReport:
    """How a player compares with the oracle. Gaps and costs are in questions, unless attributes were given costs.

    Attributes:
        gap: the player's expected cost minus the optimum.
        interval: a 95% interval for the gap, or None for a single sampled game.
        method: "every target" is `mean_cost` − `optimum`; "regret" is the mean regret of a game; "mean" is the mean
            excess over the oracle's tree on the same targets, used where regrets could not be proved.
        mean_questions: questions asked in a game.
        mean_cost: their cost, plus what the oracle would still need for the games left unfinished.
        optimum: the oracle's expected cost. Unless `optimal`, it is that of the best tree found.
        entropy_curve: the mean entropy in bits after 0, 1, 2, … questions.
        oracle_entropy_curve: the oracle's, on the same targets.
        notes: what a reader must know to use these figures.
    """

    gap: float
    interval: tuple[float, float] | None
    method: Method
    mean_questions: float
    mean_cost: float
    optimum: float
    optimal: bool
    lower_bound: float
    entropy_curve: list[float] = field(repr=False)
    oracle_entropy_curve: list[float] = field(repr=False)
    notes: list[str]
    games: list[ScoredGame] = field(repr=False)

    @property
    def counts(self) -> dict[str, int]:
        """How many questions were repeated, useless or unknown, and how many games were left unfinished."""
        kinds = Counter[str](question.kind for game in self.games for question in game.questions)
        wasted = {kind: kinds[kind] for kind in ("repeated", "useless", "unknown")}
        return wasted | {"unfinished": sum(not game.finished for game in self.games)}

    def costliest_questions(self, count: int = 8) -> list[dict[str, Any]]:
        """Return the questions that added the most regret in all, each with its mean in the games that met it."""
        names = ("turn", "candidates", "question", "kind", "oracle_question")
        regrets: dict[tuple[Any, ...], list[float]] = {}
        for game in self.games:
            for turn, each in enumerate(game.questions, 1):
                if each.regret:
                    key = turn, each.candidates, each.attribute or each.question, each.kind, each.oracle_question
                    regrets.setdefault(key, []).append(each.regret)
        worst = sorted(regrets.items(), key=lambda entry: -sum(entry[1]))[:count]
        return [
            dict(zip(names, key, strict=True), games=len(each), regret=sum(each) / len(each)) for key, each in worst
        ]

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "games"}
        games = [vars(game) | {"questions": [dict(vars(each)) for each in game.questions]} for game in self.games]
        interval = self.interval and list(self.interval)
        return {"version": JSON_VERSION, **figures, "interval": interval, "counts": self.counts, "games": games}

    def figure(self, label: str = "player") -> "Figure":
        """Return a plot of the entropy curve beside the oracle's."""
        from worthasking.oqa.pictures import entropy_figure

        return entropy_figure({label: self})
