"""The ways to adapt that a job may choose between, and the carrying out of one."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fisherlens.core.methods.adaptation import source_classes
from fisherlens.core.methods.adaptation.affine import Affine, check_spread
from fisherlens.core.methods.adaptation.em import EM, ROUGH_TOL
from fisherlens.core.methods.adaptation.estimation import Estimation, LooseShift
from fisherlens.core.methods.adaptation.family import Family, Member, Rule
from fisherlens.core.methods.adaptation.gains import Bands, Gains
from fisherlens.core.methods.adaptation.mixture import nearest_distances, without_strays
from fisherlens.core.methods.adaptation.prior import SourcePrior
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.shift import Shift
from fisherlens.core.methods.adaptation.stacks import overall, relative_size
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.options.adaptation import Form, MlestOptions, MlseOptions, Part
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import StopReason
from fisherlens.core.training.fit import Optimum
from fisherlens.core.training.training import has_few_rows

Basis = Literal["all rows", "labelled rows", "source"]

_FIRMNESS_BY_DEFAULT = 1.0
_FIRMNESS_WHEN_ASKED = 0.05
_WORK = 4e8  # products in one pass over the rows, when max_rows is not given
_FEWEST_ROWS = 3000
_MOST_ROWS = 100_000
_FAR = 1.5  # mean squared distance to the closest class, by dimension: 1 if nothing has changed
_MOST_GUESSES = 8


class Plan(NamedTuple):
    basis: Basis  # what the classes are estimated from; the priors come from all rows
    form: Form | None = None  # None for mlse
    moves: bool = True  # if not, only the priors are estimated


class Effort(NamedTuple):
    rows: int | None
    max_iter: int
    tol: float


TRIAL = Effort(rows=2000, max_iter=25, tol=ROUGH_TOL)


class Adapted(NamedTuple):
    rule: Rule
    optimum: Optimum
    shrinkage: float  # the source's share of the evidence


@dataclass(frozen=True)
class Adapter:
    source: Model
    options: MlseOptions | MlestOptions
    classes: Gaussians  # the source's, as `source_classes` prepares them

    @property
    def cautious(self) -> bool:
        return self.options.shrinkage == "auto"

    @property
    def automatic(self) -> bool:
        """Whether it is left to the job what to free."""
        options = self.options
        return (options.form if isinstance(options, MlestOptions) else options.estimate) == "auto"

    @property
    def moves_classes(self) -> bool:
        return self._free(labelled=False) != {"priors"}

    def carry_out(
        self, plan: Plan, scene: Scene, effort: Effort, observer: Observer = SILENT
    ) -> Adapted:
        scene = scene.thinned(effort.rows or self._affordable_rows(plan))
        if plan.basis == "source":
            return self._keep(scene, observer)
        family, scene = self._family(plan, scene)
        if self.cautious and plan.form == "diagonal":  # the projection hides some strays
            scene = without_strays(family.base, scene)
        frees_priors = "priors" in self._free(labelled=False)
        em = EM(family, scene, frees_priors, plan.moves and self.moves_classes)
        start = family.unchanged
        if em.frees_classes and self.cautious and len(scene.known):
            em, start = self._anchor(em)
        if plan.basis == "labelled rows":
            em = replace(em, frees_classes=False)
        elif plan.moves and self._needs_other_starts(plan.form, start, scene):
            start = em.best_start([start, *self._guesses(em)])
        estimate, solution = em.run(start, effort.max_iter, effort.tol, observer)
        lent = family.prior.gains if plan.form else family.prior.means * len(self.source.classes)
        shrinkage = lent / (lent + scene.total) if plan.moves else 1.0
        return Adapted(em.family.carry(self.source, estimate), Optimum.of(solution), shrinkage)

    def _affordable_rows(self, plan: Plan) -> int:
        c, k = self.classes.means.shape
        d = len(self.source.W)
        cost = c * d * d if plan.form == "diagonal" else c * k + self.classes.covariances.size
        return int(min(max(_WORK / cost, _FEWEST_ROWS, 30 * c), _MOST_ROWS))

    def _free(self, *, labelled: bool) -> frozenset[Part]:
        options = self.options
        if isinstance(options, MlseOptions) and options.estimate != "auto":
            return frozenset(options.estimate)
        if labelled and not self.classes.shared:
            return frozenset({"priors", "means", "covariances"})
        return frozenset({"priors", "means"})

    def _needs_other_starts(self, form: Form | None, start: Member, scene: Scene) -> bool:
        """Moving means need them only if the rows lie so far off that all might fall to one."""
        if form in ("diagonal", "full"):
            return True
        if form is None and not (self.cautious and "means" in self._free(labelled=False)):
            return False
        return bool(nearest_distances(start.mixture, scene).mean() > _FAR)

    def _family(self, plan: Plan, scene: Scene) -> tuple[Family, Scene]:
        """And the scene in its space."""
        form = plan.form
        source = self.source
        shrinkage = self.options.shrinkage
        c = len(self.source.classes)
        if shrinkage == "auto":
            firmness = _FIRMNESS_BY_DEFAULT if self.automatic else _FIRMNESS_WHEN_ASKED
            prior = SourcePrior.unlabelled(self.classes, scene, firmness)
        else:
            prior = SourcePrior.given(shrinkage, scene.total, c)
        if form is None:
            free = self._free(labelled=False) if plan.moves else frozenset[Part]({"priors"})
            return Estimation(self.classes, prior, free), scene
        if form == "shift" and self.cautious:
            return LooseShift(self.classes, prior, frozenset({"priors", "means"})), scene
        if form == "shift":
            return Shift(self.classes, prior), scene
        if form == "full":
            return self._affine(prior, scene), scene
        bands = Bands.of(scene, source)
        scene = bands.view(scene, source)
        classes = source_classes.feature_classes(bands.classes(source), source, self.options)
        return Gains(classes, prior, bands, self.classes), scene

    def _affine(self, prior: SourcePrior, scene: Scene) -> Affine:
        classes = self.classes
        if not prior.gains:
            check_spread(scene)
        if not self.cautious:
            return Affine(classes, prior, classes)
        base = classes
        if has_few_rows(int(self.source.counts.sum()), len(self.source.W)):
            # Its classes lie too far apart for new rows, and A would stretch one over the scene.
            base = replace(classes, covariances=classes.covariances / classes.calibration)
        # The prior grows with the square of 1 / A, so a scene in far smaller units needs less.
        relief = min(4 * relative_size(scene, overall(base, base.priors)[1]), 1)
        prior = replace(prior, gains=prior.gains * relief)
        return Affine(base, prior, classes)

    def _anchor(self, em: EM) -> tuple[EM, Member]:
        """Fits the labelled rows alone, for the rest of the scene to go on from."""
        family = em.family
        known = em.scene.take(em.scene.known)
        first = replace(family, prior=SourcePrior.labelled(family.base, known))
        if type(first) is Estimation:  # mlse, whose prior then acts toward the anchor
            first = replace(first, free=self._free(labelled=True))
        anchor = EM(first, known, frees_priors=False).run(first.unchanged, 20, 1e-8).estimate
        if type(first) is not Estimation:
            return em, anchor
        family = replace(family, base=first.carry(self.source, anchor).gaussians)
        return replace(em, family=family), family.unchanged

    def _guesses(self, em: EM) -> list[Member]:
        """Starts that match the scene's moments, for several ideas of which classes it holds."""
        family = em.family
        priors = em.family.base.priors
        c, k = family.base.means.shape
        count = int(min(_WORK / 1000 / (c * k + family.base.covariances.size), _MOST_GUESSES))
        drawn = np.random.default_rng(self.options.seed).dirichlet(np.full(c, 0.3), count)
        ideas = [priors, *(0.98 * drawn + 0.02 / c)] if em.frees_priors else [priors]
        return [family.matched(em.scene, idea).with_priors(idea) for idea in ideas]

    def _keep(self, scene: Scene, observer: Observer) -> Adapted:
        source = self.source
        em = EM(Shift(source.gaussians, SourcePrior.given(0, 0, 1)), scene, False, False)
        solution = em.run(em.family.unchanged, 0, 0, observer).solution
        kept = replace(em.family.carry(source, em.family.unchanged), gaussians=source.gaussians)
        if isinstance(self.options, MlseOptions):
            kept = replace(kept, change=None)
        optimum = replace(Optimum.of(solution), stop_reason=StopReason.SOLVED)
        return Adapted(kept, optimum, shrinkage=1.0)
