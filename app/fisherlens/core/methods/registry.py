"""Every method, by the name that `options.OPTIONS` gives it."""

from fisherlens.core.methods.adaptation.method import ADAPTATION
from fisherlens.core.methods.auto.method import AUTO
from fisherlens.core.methods.base import Adaptation, Supervised
from fisherlens.core.methods.divergence.method import DIVERGENCE
from fisherlens.core.methods.fisher.method import GRADIENT_LDA, LDA
from fisherlens.core.methods.min_error.method import MIN_ERROR

METHODS: dict[str, Supervised | Adaptation] = {
    "gradient-lda": GRADIENT_LDA,
    "lda": LDA,
    "divergence": DIVERGENCE,
    "min-error": MIN_ERROR,
    "auto": AUTO,
    "mlse": ADAPTATION,
    "mlest": ADAPTATION,
}
