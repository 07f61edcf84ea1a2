"""Oversamplers for imbalanced-learn pipelines, with the shared arguments `k`, `N` and `r`.

Called directly, each follows its paper. A search, the plugin and `resample` run them through
`resampler.Resampler`, which also mends their rows (see `plausibility`).

To add a sampler:

1. Write a module like `_smote.py`, with a subclass of `_base.OverSampler` whose `_draw` makes the
   new rows of one class. The base class checks the input, counts the rows and copies categories.
   `_draw` calls `_require` with the fewest rows that it needs, and `_clamp_k`, which records `k_`.
2. Import it below and list it in `__all__`. `tests/samplers/test_contract.py` then tests it.
3. To have it searched, give it a table in `search_spaces/thorough.toml`, beside the package.
   `samplers=` finds it there by the table's name, whatever the space. Reports use that name too,
   unless `metrics/names.py` has a title for it.
"""

from ._adan_smote import AdaNSMOTE
from ._bda_smote import BDASMOTE
from ._dbsmote import DBSMOTE
from ._geometric_smote import GeometricSMOTE
from ._kernel_adasyn import KernelADASYN
from ._mgs import MGS
from ._mwmote import MWMOTE
from ._nan_smote import NaNSMOTE
from ._polynom_fit_smote import PolynomFitSMOTE
from ._prowsyn import ProWSyn
from ._smote import SMOTE
from ._smote_ipf import SMOTEIPF
from ._smote_lof import SMOTELOF
from ._teacher_smote import TeacherSMOTE

__all__ = [
    "BDASMOTE",
    "DBSMOTE",
    "MGS",
    "MWMOTE",
    "SMOTE",
    "SMOTEIPF",
    "SMOTELOF",
    "AdaNSMOTE",
    "GeometricSMOTE",
    "KernelADASYN",
    "NaNSMOTE",
    "PolynomFitSMOTE",
    "ProWSyn",
    "TeacherSMOTE",
]
