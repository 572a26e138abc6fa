"""Every method, by the name that `options.OPTIONS` gives it."""

from fisherlens.core.methods.auto import AUTO
from fisherlens.core.methods.base import Adaptation, Supervised
from fisherlens.core.methods.divergence import DIVERGENCE
from fisherlens.core.methods.fisher import GRADIENT_LDA, LDA
from fisherlens.core.methods.min_error import MIN_ERROR
from fisherlens.core.signatures.method import ADAPTATION

METHODS: dict[str, Supervised | Adaptation] = {
    "gradient-lda": GRADIENT_LDA,
    "lda": LDA,
    "divergence": DIVERGENCE,
    "min-error": MIN_ERROR,
    "auto": AUTO,
    "mlse": ADAPTATION,
    "mlest": ADAPTATION,
}
