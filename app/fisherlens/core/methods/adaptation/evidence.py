"""The rule for rows without labels: change only what the evidence pays for.

Each change is tried on a sample of the rows. Its evidence is the `Support` that its classes then
have, less a cost for what it frees. The source costs nothing, and stays unless one does better.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.adaptation.family import Rule
from fisherlens.core.methods.adaptation.gains import Bands
from fisherlens.core.methods.adaptation.plans import TRIAL, Adapter, Plan
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.support import Support
from fisherlens.core.options.adaptation import Form, MlestOptions

_ROWS = 1000  # beyond so many, chance matters less than the margins do
# The costs, in log-likelihood a row. Real classes are not Gaussian, so a change gains a little
# on any number of rows: the margins are for that.
_MARGIN_FOR_PRIORS = 0.02
_MARGIN = 0.1  # for a move
_CHANCE = 3  # for each free parameter, over the rows. It is the BIC's cost at 400 rows
_POOR = -0.5  # with less support, the classes are not in the scene, however much a change gains

_UNCHANGED = (
    "The source was left as it is: the new rows give no clear evidence of a change. "
    "To adapt all the same, label a few rows of each class, or set estimate or form."
)
_UNEXPLAINED = (
    "The source was left as it is. Even adapted, its classes describe the new rows badly, and "
    "without labels a change is then as likely to harm as to help. Label a few rows of each "
    "class, or set estimate or form to adapt all the same."
)
_AMBIGUOUS = (
    "The source was left as it is: the new rows may be its classes after a shift, or just one of "
    "them where it has always been. Label a few rows, or set estimate or form to take the shift."
)
_UNMOVED = (
    "The classes were left where the source has them, with new priors: the new rows hold them in "
    "other proportions, but give no clear evidence that they have moved."
)


class _Move(NamedTuple):
    evidence: float
    form: Form


def by_evidence(adapter: Adapter, scene: Scene) -> tuple[Plan, list[str]]:
    """The plan, and a warning that says why if it holds back."""
    scene = scene.thinned(_ROWS)
    transforms = isinstance(adapter.options, MlestOptions)
    unmoved = Support(adapter.classes, scene)
    move = _best_move(adapter, scene, unmoved)
    if move.evidence > max(unmoved.held, _POOR):
        # A move that does no better than one class must not split a scene that may be just that.
        if move.evidence < 0 and move.evidence < unmoved.free:
            return Plan("source"), [_AMBIGUOUS]
        return Plan("all rows", move.form if transforms else None), []
    cost = _MARGIN_FOR_PRIORS + _cost_of_chance(len(adapter.classes.priors) - 1, scene)
    if unmoved.held - cost > max(unmoved.fixed, _POOR):
        return Plan("all rows", "shift" if transforms else None, moves=False), [_UNMOVED]
    return Plan("source"), [_UNCHANGED if unmoved.fixed > _POOR else _UNEXPLAINED]


def best_form(adapter: Adapter, scene: Scene) -> Form:
    """Labels play no part, so that they can judge the result."""
    scene = scene.hiding(scene.known).thinned(_ROWS)
    cost = _cost_of_move(adapter, scene)
    shifted = _support_after("shift", adapter, scene)
    hinted = _support_of_matched(adapter, scene) > shifted
    if hinted and _support_of_gains(adapter, scene) - cost > max(shifted, _POOR):
        return "diagonal"
    return "shift"


def may_harm(adapter: Adapter, rule: Rule, scene: Scene) -> bool:
    """For a change not chosen here: whether its support is poor, or a lesser one has more."""
    scene = scene.thinned(_ROWS)
    classes = adapter.classes
    best = Support(classes, scene).held
    if rule.change and rule.change.form != "shift":
        best = max(best, _support_after("shift", adapter, scene))
    if rule.change is None and not len(scene.known):  # as in `_best_move`
        shift = rule.gaussians.priors @ (rule.gaussians.means - classes.means)
        rule = replace(rule, gaussians=replace(classes, means=classes.means + shift))
    return _support_of(rule, adapter, scene) < max(best - _MARGIN, _POOR)


def _best_move(adapter: Adapter, scene: Scene, unmoved: Support) -> _Move:
    """`mlse` too is judged by the shift that its classes share: their own moves fit anything."""
    cost = _cost_of_move(adapter, scene)
    shifted = _support_after("shift", adapter, scene)
    shift = _Move(shifted - cost, "shift")
    if not isinstance(adapter.options, MlestOptions):
        return shift
    # Gains are slow to fit, so the shift or matched moments must first hint at them.
    if max(shifted, _support_of_matched(adapter, scene)) < unmoved.held + _MARGIN / 2:
        return shift
    # Gains and offsets are two moves.
    return max(shift, _Move(_support_of_gains(adapter, scene) - 2 * cost, "diagonal"))


def _support_of_matched(adapter: Adapter, scene: Scene) -> float:
    source = adapter.source
    if source.original is None:
        return -math.inf
    return Support(adapter.classes, scene.through(*Bands.of(scene, source).matching(source))).held


def _support_of_gains(adapter: Adapter, scene: Scene) -> float:
    if adapter.source.original is None:
        return -math.inf
    try:
        return _support_after("diagonal", adapter, scene)
    except InvalidInput:  # no feature varies, or a class is singular in the features
        return -math.inf


def _support_after(form: Form, adapter: Adapter, scene: Scene) -> float:
    rule = adapter.carry_out(Plan("all rows", form), scene, TRIAL).rule
    return _support_of(rule, adapter, scene)


def _support_of(rule: Rule, adapter: Adapter, scene: Scene) -> float:
    classes = replace(rule.gaussians, priors=adapter.classes.priors)
    return Support(classes, rule.view(adapter.source, scene)).held


def _cost_of_move(adapter: Adapter, scene: Scene) -> float:
    return _MARGIN + _cost_of_chance(adapter.classes.means.shape[1], scene)


def _cost_of_chance(parameters: int, scene: Scene) -> float:
    return _CHANCE * parameters / min(scene.total, _ROWS)
